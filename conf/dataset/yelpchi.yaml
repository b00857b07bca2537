# Spam among Yelp's reviews in Chicago; 45,954 nodes
id: yelpchi
name: yelpchi
format: linkx
stem: yelp-chi
score: roc_auc
default_features: raw
nic_neighbors: in
