# The controller itself does `recall`, `keep` and `forget`. The first two record what is there and give a document for
# each `step` that is still to be taken, so a stage runs only for what is missing. What an engine makes anew has no step.
flows:
  rendition:
    help: Makes those of an object's preview, thumbnail, page count and full text that are missing.
    params: {make: {}, part: {}, page: {}, width: {}, language: eng}
    stages: &making
      - {run: identify, per: 1 document, attempts: 5}
      - {run: recall, with: &wanted {make: $make, part: $part, page: $page, width: $width}}
      - {run: fetch, when: step == 'fetch', per: 1 document, attempts: 5, with: {no-file: keep}}
      - {name: recall-by-content, run: recall, when: step == 'fetch', per: 1 document, with: *wanted}

      - {run: inspect, when: step == 'unpack', per: 1 document}
      - {run: unpack, when: step == 'unpack' and route == 'unpack', per: 1 document}
      - name: keep-parts
        run: keep
        when: step in ('', 'unpack')
        per: 1 input
        with: {made: parts, make: $make, part: $part, page: $page, width: $width}

      - {run: convert, when: step == 'convert', per: 1 input}
      - name: keep-pdf
        run: keep
        when: step in ('', 'convert')
        per: 1 document
        with: {made: pdf, make: $make, part: $part, page: $page, width: $width}

      - {run: render, when: step == 'render', per: 1 document, with: {width: $width}}
      - name: keep-picture
        run: keep
        when: step == ''
        per: 1 document
        with: {made: picture, part: $part, page: $page, width: $width}

      - {run: recognize, when: step == 'recognize', per: 1 page, timeout: 10m, with: {language: $language}}
      - {name: keep-words, run: keep, when: step == 'recognize', per: 1 document, with: {made: words, part: $part}}
      - {run: add-text, when: step == 'add-text', per: 1 document, with: {sidecar: text}}
      - {run: transcribe, when: step == 'transcribe', per: 1 document}
      - {name: keep-text, run: keep, per: 1 input, with: {made: text, part: $part}}

  reset:
    help: Discards an object's renditions and makes them anew.
    params:
      text: {default: keep, choices: [keep, redo], help: "`redo` discards the recognised text too."}
      make: {}
      part: {}
      page: {}
      width: {}
      language: eng
    stages: *making

  delete:
    help: Cancels the work on an object, and removes its renditions and its text.
    stages:
      - {run: forget}
