# No published settings: 64 hidden, dropout 0.5, lr 0.01, 500 epochs, undirected on most graphs
requested: none
name: ${applied_recipe:}
