# Published test scores and their standard deviations in percent, by recipe, split kind and model.
# A table without a recipe gives a benchmark's scores after tuning, which stand beside a run under any recipe.

- recipe: local_aggregation
  paper: On Local Aggregation
  random:
    mlp: {
      chameleon: [48.8, 2.0], squirrel: [32.3, 1.1], cornell: [84.9, 6.1],
      texas: [85.4, 5.8], wisconsin: [84.8, 4.7], actor: [37.0, 1.1],
    }
    gcn: {
      chameleon: [67.8, 2.2], squirrel: [54.4, 1.4], cornell: [53.8, 3.8],
      texas: [54.1, 2.3], wisconsin: [46.0, 3.5], actor: [29.0, 1.0],
    }
    sage: {
      chameleon: [71.0, 1.8], squirrel: [60.3, 0.01], cornell: [72.6, 7.2],
      texas: [78.7, 6.6], wisconsin: [78.7, 5.2], actor: [34.1, 1.0],
    }
  geom_gcn:
    mlp: {
      chameleon: [48.3, 2.1], squirrel: [32.0, 1.5], cornell: [83.9, 6.9],
      texas: [83.1, 5.0], wisconsin: [85.3, 4.6], actor: [36.1, 1.1],
    }
    gcn: {
      chameleon: [66.9, 1.7], squirrel: [53.4, 1.3], cornell: [55.2, 7.6],
      texas: [59.4, 4.4], wisconsin: [46.5, 8.3], actor: [28.5, 1.1],
    }
    sage: {
      chameleon: [70.5, 1.5], squirrel: [57.1, 1.6], cornell: [70.5, 6.5],
      texas: [76.0, 6.8], wisconsin: [76.7, 5.6], actor: [33.1, 1.2],
    }

- recipe: cagnn
  paper: the CAGNN paper
  quoted: [mlp, gcn, gat]  # it stars these rows, as taken from other work
  geom_gcn:
    mlp: {
      texas: [81.89, 4.78], wisconsin: [85.29, 3.61], actor: [35.76, 0.98],
      squirrel: [29.68, 1.81], chameleon: [46.36, 2.52], cornell: [81.08, 6.37],
      citeseer: [72.41, 2.18], pubmed: [86.65, 0.35], cora: [74.75, 2.22],
    }
    gin: {
      texas: [71.89, 6.64], wisconsin: [77.84, 4.53], actor: [32.15, 1.56],
      squirrel: [35.78, 1.34], chameleon: [56.18, 1.94], cornell: [75.94, 7.47],
      citeseer: [75.68, 1.89], pubmed: [88.64, 0.54], cora: [86.49, 1.91],
    }
    cagnn_gin: {
      texas: [82.51, 4.49], wisconsin: [84.41, 2.98], actor: [35.09, 1.07],
      squirrel: [54.07, 1.39], chameleon: [67.32, 1.95], cornell: [82.97, 5.56],
      citeseer: [76.64, 1.27], pubmed: [89.46, 0.48], cora: [87.06, 1.02],
    }
    gat: {
      texas: [58.38, 4.45], wisconsin: [55.29, 8.71], actor: [26.28, 1.73],
      squirrel: [30.62, 2.11], chameleon: [54.69, 1.95], cornell: [58.92, 3.32],
      citeseer: [75.46, 1.72], pubmed: [84.68, 0.44], cora: [82.68, 1.80],
    }
    cagnn_gat: {
      texas: [83.52, 6.17], wisconsin: [86.68, 3.74], actor: [34.95, 1.36],
      squirrel: [55.52, 1.45], chameleon: [68.50, 1.32], cornell: [81.35, 5.28],
      citeseer: [75.51, 1.54], pubmed: [89.51, 0.54], cora: [87.48, 1.10],
    }
    gcn: {
      texas: [59.46, 5.25], wisconsin: [59.80, 6.99], actor: [30.26, 0.79],
      squirrel: [36.89, 1.34], chameleon: [59.82, 2.58], cornell: [57.03, 4.67],
      citeseer: [76.68, 1.64], pubmed: [87.38, 0.66], cora: [87.28, 1.26],
    }
    cagnn_gcn: {
      texas: [85.13, 5.73], wisconsin: [82.55, 4.17], actor: [35.83, 0.73],
      squirrel: [61.82, 1.45], chameleon: [69.16, 1.90], cornell: [81.35, 5.47],
      citeseer: [76.03, 1.16], pubmed: [89.74, 0.55], cora: [87.28, 1.01],
    }

- recipe: authors
  paper: On Local Aggregation
  quoted: [geom_gcn_i, geom_gcn_p, geom_gcn_s]
  geom_gcn:
    geom_gcn_i: {
      chameleon: [60.31, null], squirrel: [33.32, null], cornell: [56.76, null],
      texas: [57.58, null], wisconsin: [58.24, null], actor: [29.09, null],
    }
    geom_gcn_p: {
      chameleon: [60.90, null], squirrel: [38.14, null], cornell: [60.81, null],
      texas: [67.57, null], wisconsin: [64.12, null], actor: [31.63, null],
    }
    geom_gcn_s: {
      chameleon: [59.96, null], squirrel: [36.24, null], cornell: [55.68, null],
      texas: [59.73, null], wisconsin: [56.67, null], actor: [30.30, null],
    }

- recipe: authors
  paper: the CAGNN paper
  quoted: [mixhop, h2gcn1, h2gcn2]
  geom_gcn:
    mixhop: {
      texas: [77.84, 7.73], wisconsin: [75.88, 4.90], actor: [32.22, 2.34],
      squirrel: [43.80, 1.48], chameleon: [60.50, 2.53], cornell: [73.51, 6.34],
      citeseer: [76.26, 1.33], pubmed: [85.31, 0.61], cora: [87.61, 0.85],
    }
    h2gcn1: {
      texas: [84.86, 6.77], wisconsin: [86.67, 4.69], actor: [35.86, 1.03],
      squirrel: [36.42, 1.89], chameleon: [57.11, 1.58], cornell: [82.16, 4.80],
      citeseer: [77.07, 1.64], pubmed: [89.40, 0.34], cora: [86.92, 1.37],
    }
    h2gcn2: {
      texas: [82.16, 5.28], wisconsin: [85.88, 4.22], actor: [35.62, 1.30],
      squirrel: [37.90, 2.02], chameleon: [59.39, 1.98], cornell: [82.16, 6.00],
      citeseer: [76.88, 1.77], pubmed: [89.59, 0.33], cora: [87.81, 1.35],
    }
    gprgnn: {
      texas: [82.12, 7.72], wisconsin: [81.16, 3.17], actor: [33.29, 1.39],
      squirrel: [43.29, 1.66], chameleon: [61.82, 2.39], cornell: [81.08, 6.59],
      citeseer: [75.56, 1.62], pubmed: [86.85, 0.46], cora: [86.98, 1.33],
    }
    fagcn: {
      texas: [78.11, 5.01], wisconsin: [81.56, 4.64], actor: [35.41, 1.18],
      squirrel: [42.43, 2.11], chameleon: [56.31, 3.22], cornell: [76.12, 7.65],
      citeseer: [74.86, 2.42], pubmed: [85.74, 0.36], cora: [83.21, 2.04],
    }
    gcnii: {
      texas: [69.72, 8.90], wisconsin: [75.29, 4.64], actor: [35.58, 1.25],
      squirrel: [47.21, 1.73], chameleon: [60.79, 2.35], cornell: [79.19, 6.12],
      citeseer: [76.82, 1.67], pubmed: [89.26, 0.48], cora: [87.89, 1.88],
    }

- recipe: authors
  paper: Dir-GNN's repository
  geom_gcn:
    dir_gnn: {chameleon: [79.71, 1.26], squirrel: [74.71, 1.42]}

- recipe: authors
  paper: Luo et al.
  official:
    res_gcn: {
      chameleon_filtered: [46.29, null], squirrel_filtered: [45.01, null], minesweeper: [97.86, null],
      roman_empire: [91.27, null], amazon_ratings: [53.80, null],
    }
    res_sage: {
      chameleon_filtered: [44.81, null], squirrel_filtered: [40.78, null], minesweeper: [97.77, null],
      roman_empire: [91.06, null], amazon_ratings: [55.40, null],
    }
    res_gat: {
      chameleon_filtered: [44.13, null], squirrel_filtered: [41.73, null], minesweeper: [97.73, null],
      roman_empire: [90.63, null], amazon_ratings: [55.54, null],
    }

- recipe: authors
  paper: FSGNN's repository
  geom_gcn:
    fsgnn: {
      texas: [87.30, null], wisconsin: [88.43, null], cornell: [87.03, null],
      actor: [37.63, null], chameleon: [78.14, null], squirrel: [73.48, null],
      cora: [87.73, null], citeseer: [77.19, null], pubmed: [89.73, null],
    }

- recipe: authors
  paper: Luan et al., whose settings were chosen on test data
  geom_gcn:
    acm_gcn: {
      texas: [87.84, null], wisconsin: [88.43, null], cornell: [85.14, null],
      actor: [36.28, null], chameleon: [66.93, null], squirrel: [54.40, null],
      cora: [87.91, null], citeseer: [77.32, null], pubmed: [90.00, null],
    }

- recipe: authors
  paper: GloGNN's repository, which tests the last epoch
  geom_gcn:
    glognn: {
      texas: [84.32, null], wisconsin: [87.06, null], cornell: [83.51, null],
      actor: [37.35, null], chameleon: [69.78, null], squirrel: [57.54, null],
      cora: [88.31, null], citeseer: [77.41, null], pubmed: [89.62, null],
    }

- recipe: authors
  paper: GloGNN's table
  geom_gcn:
    linkx: {
      texas: [74.60, null], wisconsin: [75.49, null], cornell: [77.84, null],
      actor: [36.10, null], chameleon: [68.42, null], squirrel: [61.81, null],
      cora: [84.64, null], citeseer: [73.19, null], pubmed: [87.86, null],
    }

- recipe: authors
  paper: Deng et al.
  official:
    polynormer: {
      roman_empire: [92.55, null], amazon_ratings: [54.81, null], minesweeper: [97.46, null],
      tolokers: [85.91, null], questions: [78.92, null],
    }

- paper: GloGNN's table of tuned models
  quoted: [mlp, gcn, mixhop, gcnii, gprgnn, linkx]  # from Lim et al.
  official:
    mlp: {
      penn94: [73.61, null], pokec: [62.37, null], arxiv_year: [36.70, null],
      snap_patents: [31.34, null], genius: [86.68, null], twitch_gamers: [60.92, null],
    }
    gcn: {
      penn94: [82.47, null], pokec: [75.45, null], arxiv_year: [46.02, null],
      snap_patents: [45.65, null], genius: [87.42, null], twitch_gamers: [62.18, null],
    }
    mixhop: {
      penn94: [83.47, null], pokec: [81.07, null], arxiv_year: [51.81, null],
      snap_patents: [52.16, null], genius: [90.58, null], twitch_gamers: [65.64, null],
    }
    gcnii: {
      penn94: [82.92, null], pokec: [78.94, null], arxiv_year: [47.21, null],
      snap_patents: [37.88, null], genius: [90.24, null], twitch_gamers: [63.39, null],
    }
    gprgnn: {
      penn94: [81.38, null], pokec: [78.83, null], arxiv_year: [45.07, null],
      snap_patents: [40.19, null], genius: [90.05, null], twitch_gamers: [61.89, null],
    }
    linkx: {
      penn94: [84.71, 0.52], pokec: [82.04, 0.07], arxiv_year: [56.00, 1.34],
      snap_patents: [61.95, 0.12], genius: [90.77, 0.27], twitch_gamers: [66.06, 0.19],
    }
    acm_gcn: {
      penn94: [82.52, null], pokec: [63.81, null], arxiv_year: [47.37, null],
      snap_patents: [55.14, null], genius: [80.33, null], twitch_gamers: [62.01, null],
    }
    glognn: {
      penn94: [85.57, null], pokec: [83.00, null], arxiv_year: [54.68, null],
      snap_patents: [62.09, null], genius: [90.66, null], twitch_gamers: [66.19, null],
    }

- paper: Dir-GNN's repository, after tuning
  official:
    dir_gnn: {arxiv_year: [64.08, 0.26], snap_patents: [73.95, 0.05]}

- paper: the first run in Polynormer's repository, after tuning
  official:
    polynormer: {pokec: [85.97, null]}

- paper: OGB's leaderboard, with its entry's own settings
  official:
    mlp: {ogbn_arxiv: [55.50, null]}
    gcn: {ogbn_arxiv: [71.74, null]}
    sage: {ogbn_arxiv: [71.49, null]}
    res_gcn: {ogbn_arxiv: [73.60, null]}
    res_sage: {ogbn_arxiv: [72.95, null]}
    polynormer: {ogbn_arxiv: [73.46, null]}

- paper: GraphPFN's repository, after tuning
  RL:
    gcn: {tolokers_2: [56.27, null], city_reviews: [77.81, null], artnet_exp: [44.86, null]}
    sage: {tolokers_2: [54.43, null], city_reviews: [78.17, null], artnet_exp: [45.14, null]}
    gat: {tolokers_2: [57.41, null], city_reviews: [77.74, null], artnet_exp: [45.06, null]}

- paper: Yandex Research's gnn-fair-evaluation, after tuning
  RL:
    res_gcn: {
      tolokers_2: [54.68, null], city_reviews: [78.53, null], artnet_exp: [48.15, null],
      hm_categories: [70.00, null],
    }
