# What the user docs of release c802083 show beyond b872cc5's. Nothing is taken out without an upgrade step in the
# changelog.
commands: [status]
options:
  dataset: [artnet_exp, arxiv_year, city_reviews, genius, hm_categories, ogbn_arxiv, penn94, pokec, pokec_regions,
    snap_patents, tolokers_2, twitch_gamers, web_fraud, web_topics, yelpchi]
  split: [time]
  recipe: [general]
  study: [large]
keys:  # of a section, or of the section that an option fills
  train: [batch_size, fanout, steps, spill]
  study: [mem_gb]
  report: [runs]
  predict: [explain]
  sweep: [winner_of]
  split=time: [name, indices, train, val]
  dataset=files: [weight, time, as_of, bipartite, categories, scale, encoding]
  dataset=pyg: [ignore, keep, categories, scale, weight, time, as_of, unlabeled, directed]
keywords:
  predict: [explain]
