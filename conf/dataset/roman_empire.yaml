# The words of an article, by syntactic role
id: roman_empire
name: roman_empire
format: heterophilous
stem: roman_empire
directed: false
splits: official
score: accuracy
default_features: raw
nic_neighbors: in
