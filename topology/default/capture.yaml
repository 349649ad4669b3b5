devices:
  capturing:
    devices:
      capture: {function: capture}

flows:
  capture:
    help: Turns a batch of scans into searchable documents, and has a person verify the doubtful ones.
    params:
      language: eng
      verify: {}
      separate: {}
      format: {default: pdf, choices: [pdf, pdfa-2b, pdfa-3b]}
      rotate: {}
      deskew: {}
      drop-blank: {}
      duplex: {}
      barcode: {}
      keep-separators: {}
      threshold: {}
      word-threshold: {}
      engine: {}
      redo: false
      password: {}
      encoding: {}
    stages:
      - {run: convert, per: 1 input, with: {password: $password, encoding: $encoding}}
      # If a page cannot be recognised, the job continues and a verifier sees the page.
      - run: recognize
        when: pages_without_text > 0 or redo
        per: 1 page
        timeout: 10m
        with: {language: $language, engine: $engine, redo: $redo}
        on-failure: keep
      - {run: examine, per: 8 pages, with: {separate: $separate, barcode: $barcode}}
      - {run: straighten, when: rotate or deskew, per: 1 document, with: {rotate: $rotate, deskew: $deskew}}
      - run: assemble
        when: separate != 'none' or drop_blank
        with: {separate: $separate, drop-blank: $drop-blank, duplex: $duplex, keep-separators: $keep-separators}
      - {run: triage, when: verify != 'never', with: {verify: $verify, threshold: $threshold}}
      - {run: proof, when: needs_review, per: 4 pages, with: {threshold: $threshold, word-threshold: $word-threshold}}
      - {run: review, when: needs_review, per: 1 document}
      - {run: amend, when: verify != 'never'}
      - {run: add-text, per: 1 document}
      - {name: pdfa, run: export, when: format != 'pdf', per: 1 document, with: {format: $format}}
