# The settings that a baseline's own authors published
requested: authors
name: ${applied_recipe:}
