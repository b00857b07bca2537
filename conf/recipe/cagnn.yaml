# The settings of the CAGNN paper
requested: cagnn
name: ${applied_recipe:}
