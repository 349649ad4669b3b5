# The renditions of an object in a source. The controller itself does `look-up`, `forget` and the `store-…` operations.
# The facts that the rules test are described in model/renditions.py.
flows:
  rendition:
    help: Makes whichever of an object's preview, thumbnail, page count and full text are missing.
    params: &params {make: {}, part: {}, page: {}, width: {}, text: {}, language: eng}
    stages: &all
      - include: rendition-original
      - include: rendition-parts
      - include: rendition-pdf
      - include: rendition-thumbnail
      - include: rendition-text
      - include: rendition-text-sources
      - include: rendition-ocr

  reset:
    help: Discards an object's renditions and makes them again.
    refresh: true
    params: *params
    stages: *all

  delete:
    help: Cancels the work on an object, and removes its renditions and its text.
    stages:
      - {run: forget}

  # Finds the stored PDF by the object's version, or else by its bytes. If nothing is missing, the job ends here.
  rendition-original:
    internal: true
    stages:
      - {run: identify, per: 1 document, attempts: 5}
      - run: look-up
        per: 1 document
        with: &request {make: $make, part: $part, page: $page, width: $width, text: $text}
      - {run: fetch, when: not stored_pdf, per: 1 document, attempts: 5, with: {no-file: keep}}
      - {name: look-up-content, run: look-up, when: not stored_pdf, per: 1 document, with: *request}

  # Lists the files in a mail or archive. If one of them was asked for, it takes the original's place.
  rendition-parts:
    internal: true
    stages:
      - {run: inspect, when: &needs-parts not stored_pdf and (part or make == 'parts'), per: 1 document}
      - {run: unpack, when: not stored_pdf and route == 'unpack', per: 1 document}
      - {run: store-parts, when: *needs-parts, per: 1 input, with: *request}

  # Makes the PDF and the page count. The other renditions are made from this PDF.
  rendition-pdf:
    internal: true
    stages:
      - {run: convert, when: not stored_pdf, per: 1 input}
      - {run: store-pdf, when: not stored_pdf, per: 1 document, with: *request}

  rendition-thumbnail:
    internal: true
    stages:
      - {run: render, when: lacks_thumbnail, per: 1 document, with: {width: $width}}
      - {run: store-thumbnail, when: media_type == 'image/jpeg', per: 1 document, with: *request}

  # Extracts the text of a PDF that has text on every page.
  rendition-text:
    internal: true
    stages:
      - {run: transcribe, when: pages_without_text == 0, per: 1 document}
      - {run: store-text, when: media_type == 'text/plain', per: 1 document, with: *request}

  # Asks earlier systems for the text of a scan, which then needs no OCR. `find-text` gets a copy of the scan without
  # its file, so that the file is not sent to the host that has the sources.
  rendition-text-sources:
    internal: true
    stages:
      - {run: find-text, when: text_sources != '' and not has_file, per: 1 document, attempts: 5}
      - {run: store-found-text, when: text_sources != '', per: 1 input, with: *request}

  # Makes the text and the searchable PDF of a scan. The words are stored too, so an evicted PDF needs no second OCR.
  rendition-ocr:
    internal: true
    stages:
      - {run: recognize, when: not stored_words, per: 1 page, timeout: 10m, with: {language: $language}}
      - {run: store-words, when: not stored_words, per: 1 document, with: *request}
      - {run: add-text, per: 1 document, with: {sidecar: text}}
      - {name: store-searchable, run: store-text, per: 1 input, with: *request}
