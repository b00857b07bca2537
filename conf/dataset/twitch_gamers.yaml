# Twitch channels with mature content; 168,114 nodes
id: twitch_gamers
name: twitch_gamers
format: linkx
stem: twitch-gamer
published_nodes: 168114
published_edges: 6797557
score: accuracy
default_features: raw
nic_neighbors: in
