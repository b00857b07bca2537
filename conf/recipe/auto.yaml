# The recipe of the model's own paper, where it covers the data set; else general, or none
requested: auto  # The [recipe](usage.md#where-a-value-comes-from) that `recipe=` chose.
name: ${applied_recipe:}  # The recipe that applies.
