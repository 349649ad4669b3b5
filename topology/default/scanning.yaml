devices:
  scanning:
    flows:
      read:
        params: {language: eng, engine: {}, redo: {}, rotate: {}, sidecar: {}}
        stages:
          - run: recognize
            per: 1 page
            timeout: 10m
            with: {language: $language, engine: $engine, redo: $redo}
          - {run: add-text, per: 1 document, with: {rotate: $rotate, sidecar: $sidecar}}
    devices:
      reading:
        devices:
          ocr: {function: ocr}

flows:
  ocr:
    help: Gives a searchable PDF for each input, with OCR of the pages that have no text.
    params:
      language: eng
      format: {default: pdf, choices: [pdf, pdfa-2b, pdfa-3b]}
      engine: {}
      redo: false
      rotate: {}
      sidecar: none
      password: {}
      encoding: {}
    stages:
      - {run: convert, per: 1 input, with: {password: $password, encoding: $encoding}}
      - run: read
        when: "pages_without_text > 0 or redo or sidecar != 'none'"
        per: 1 document
        timeout: 10m + 1m per page
        with: {language: $language, engine: $engine, redo: $redo, rotate: $rotate, sidecar: $sidecar}
      - name: pdfa
        run: export
        when: "format != 'pdf' and media_type == 'application/pdf'"
        per: 1 document
        with: {format: $format}

  text:
    help: Gives the text of each input, with OCR of the pages that have none.
    params: {language: eng, format: {}, engine: {}, redo: false, password: {}, encoding: {}}
    stages:
      - {run: convert, per: 1 input, with: {password: $password, encoding: $encoding}}
      - run: recognize
        when: "pages_without_text > 0 or redo"
        per: 1 page
        timeout: 10m
        with: {language: $language, engine: $engine, redo: $redo}
      - {run: transcribe, per: 1 document, with: {format: $format}}
