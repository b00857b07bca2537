# Actors who share a Wikipedia page
id: actor
name: actor
format: geom_gcn
source: geom-gcn
stem: film
score: accuracy
default_features: raw
nic_neighbors: in
relations: geom-gcn/film
