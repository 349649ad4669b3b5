"""The fast OCR engine: our own layout analysis, followed by Tesseract's trained networks running in onnxruntime.

The pipeline (`pipeline.py` runs it on a page image that `../orientation.py` has rotated and deskewed):

1. `formats/words/binarisation.py` finds the ink, and `text_components.py` the connected components that may be text.
2. `fragments.py` links components into line fragments, and `reading_order.py` sorts those into regions. `layout.py`
   merges each region's fragments into blocks of text lines, and splits a line into segments at wide gaps.
3. `line_image.py` cuts each segment out of the grey image, deskews it, and scales it to the network's input height.
4. `network.py` computes the probability of each output code at each time step. `graph.py` helps to build its graphs.
5. `ctc.py` decodes the probabilities into characters, and consults `lexicon.py` about doubtful words.
6. `recognizer.py` runs steps 3 to 5 for one language and forms words. `multilingual.py` chooses between languages.

Coordinates. Components, fragments, segments and word boxes are in pixels of the page image, with y pointing down. Up to
1.5 degrees of skew remain in that image, so a line is stored as `y = offset + slope * x`. A line image has columns of
its own, because it is scaled and its wide gaps are shortened. A time step is `STEP` of those columns, and
`LineImage.page_x` maps them back to the page image. `PageImage.placement` maps that to the PDF page.

The model. `traineddata.py` reads four parts of a `.traineddata` file: the network, the character set, the recoder
(which spells each character as one or more output codes) and the word list. The network must have 8-bit weights and the
layers of the published "fast" models: a 3x3 convolution, 3x3 max pooling, an LSTM down each column, three LSTMs along
the line, and a softmax. Other models raise `UnsupportedModel`, and the Tesseract program runs them.

Speed. Tesseract multiplies its weights by one time step of one line at a time. Here up to 16 lines run together, as
products of 8-bit matrices. The beam search runs only on doubtful words, and a model stays loaded between pages.

Thresholds. They are empirical, and were tuned on the single TIFF pages of the scan corpus and on generated pages. Most
are multiples of a letter or line height, so that they hold at any resolution.

Checking a change. `test_network.py` compares the graphs with a plain numpy network, and `test_recognize.py` has a
generated page for each kind of layout and defect. A threshold that helps one page may harm another, so also compare
word F1 and time with `python -m bench ocr`. A refactoring must leave the `page/N/words` annexes identical.
"""
