# The recipe of the model's own paper, where it covers the data set; else general, or none
requested: auto
name: ${applied_recipe:}
