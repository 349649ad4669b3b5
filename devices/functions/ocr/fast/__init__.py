"""The fast OCR engine: our own layout analysis, followed by Tesseract's trained networks running in onnxruntime.

It is fast because Tesseract multiplies its weights by one time step of one line at a time, while here up to 16 lines
run together as products of 8-bit matrices. A model also stays loaded between pages.

Steps. `pipeline.py` runs them on a grey page image that `../orientation.py` has rotated and deskewed.

1. `formats/words/binarisation.py` finds the ink. `text_components.py` finds the *components* (connected areas of ink)
   that may be text, and the height of a typical letter.
2. `fragments.py` links neighbouring letters into *chains*, and grows each chain into a *fragment*: a run of text with
   one baseline and no gap wider than a space. `reading_order.py` sorts the fragments into *regions*, such as columns.
3. `layout.py` groups a region's fragments into *rows* (text lines) and the rows into *blocks* (paragraphs). A row has
   one or more *segments*, which wide gaps separate. The network reads a segment as a whole.
4. `line_image.py` cuts each segment out of the grey image, deskews it, and scales it to the network's input height.
5. `network.py` computes the probability of each output *code* at each time step, in graphs that `graph.py` builds.
6. `ctc.py` decodes those into characters. Only a doubtful word that is not in `lexicon.py` gets a beam search.
7. `recognizer.py` runs steps 4 to 6 for one language, and forms words. `multilingual.py` chooses between languages.
8. `pipeline.py` drops noise from photographs, and repeats the steps on rotated crops of any vertical lines.

The callers depend on two signals in the result. The widest segments are read first, and if they are all illegible the
engine may stop (`gave_up`), so that a wrong orientation costs little. `missed_share` is the fraction of the obvious
letters that no word covers. If it is high, or the words are mostly illegible, `../recognize.py` also tries Tesseract.

Coordinates. Components, fragments, segments and word boxes are in pixels of the page image, with y pointing down. Up to
1.5 degrees of skew remain in that image, so a baseline or a top edge is stored as its y at x = 0 and a slope. A line
image has columns of its own, because it is scaled and its wide gaps are shortened. A time step is `STEP` columns, and
`LineImage.page_x` maps a column back to the page image. `PageImage.placement` maps the page image to the PDF page.

The model. `traineddata.py` reads four parts of a `.traineddata` file: the network, the character set, the recoder
(which spells each character as one or more codes) and the word list. The reference for their format is Tesseract's
source, in its `DeSerialize` methods. The network must have 8-bit weights and the layers of the published "fast"
models: a 3x3 convolution, 3x3 max pooling, an LSTM down each column, three LSTMs along the line, and a softmax. Any
other model, and one for right-to-left or vertical writing, raises `UnsupportedModel` and is run by Tesseract. The 8-bit
operators are not standard ONNX: onnxruntime documents them among its "contrib" operators.

Thresholds. They are empirical, and `bench/ocr.py` says on which pages they were tuned. Most are multiples of a letter
or line height. The few that are in pixels rely on `../page_image.py`, which enlarges low-resolution scans.

Finding a fault. Look at the result of `analyse_layout` first. If the text has no segment, or one of the wrong size, the
cause is in steps 1 to 3. Otherwise look at the segment's `LineImage.pixels`, which are all that the network sees.

Checking a change. In `tests/devices/functions/ocr/`, `fast/test_network.py` compares the graphs with a plain numpy
network, and `test_recognize.py` has a generated page for each kind of layout and defect. A threshold that helps one
page may harm another, so also compare word F1 and time with `python -m bench ocr`. A refactoring must leave the
`page/N/words` annexes identical.
"""
