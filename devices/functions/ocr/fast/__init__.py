"""The fast path: Tesseract's own models, run on many lines at once instead of on one column of pixels at a time.

reader.py         the steps in order
  layout.py       where the lines are (blobs.py, phrases.py, order.py)
  language.py     the words of each line (mixed.py, for several languages):
    strip.py      cut out, levelled and scaled
    network.py    the likelihood of each code at each step (traineddata.py reads the weights, graph.py wires them)
    decode.py     likelihoods to characters (lexicon.py settles the doubtful ones)
"""
