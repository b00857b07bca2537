# Settings for any graph, which we chose on the validation nodes of other graphs
requested: general
name: ${applied_recipe:}
