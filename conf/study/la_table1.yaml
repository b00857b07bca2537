# Table 1 of "On Local Aggregation": the six graphs and their NIC
name: la_table1
title: On Local Aggregation, Table 1
about: >-
  We count each undirected edge once and leave self-loops out, of edge homophily too. The paper counts directed edges,
  and its homophily includes self-loops.
view: graphs
common:
  sweep.select: shared  # the paper's protocol
cells:
  - command: metrics
    dataset: [chameleon, squirrel, cornell, texas, wisconsin, actor]
options:
  published:
    nodes:    {chameleon: 2277,  squirrel: 5201,   cornell: 183,  texas: 183,  wisconsin: 251,  actor: 7600}
    edges:    {chameleon: 36101, squirrel: 217073, cornell: 295,  texas: 309,  wisconsin: 499,  actor: 33544}
    features: {chameleon: 2325,  squirrel: 2089,   cornell: 1703, texas: 1703, wisconsin: 1703, actor: 931}
    classes:  {chameleon: 5,     squirrel: 5,      cornell: 5,    texas: 5,    wisconsin: 5,    actor: 5}
    h_edge:   {chameleon: 0.24,  squirrel: 0.22,   cornell: 0.30, texas: 0.11, wisconsin: 0.20, actor: 0.22}
    nic:      {chameleon: 0.60,  squirrel: 0.25,   cornell: 0.25, texas: 0.36, wisconsin: 0.29, actor: 0.13}
