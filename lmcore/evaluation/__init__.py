"""How good a model is: scores, surprisal, accuracy and the scoreboard."""
