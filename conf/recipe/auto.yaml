# The recipe of the model's own paper, where it covers the data set
requested: auto
name: ${applied_recipe:}
