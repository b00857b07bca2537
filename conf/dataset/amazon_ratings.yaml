# Products bought together, by rating
id: amazon_ratings
name: amazon_ratings
format: heterophilous
stem: amazon_ratings
directed: false
splits: official
score: accuracy
default_features: raw
nic_neighbors: in
