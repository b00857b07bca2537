# The settings of "On Local Aggregation in Heterophilic Graphs"
requested: local_aggregation
name: ${applied_recipe:}
