devices:
  press:
    devices:
      typesetter: {function: typeset}

flows:
  typeset:
    help: A PDF for each XML content, or for each record of XML, JSON or CSV.
    params:
      template: {}
      format: {}
      merge: {}
      preview: {default: false, help: Page images beside each PDF.}
      language: {}
      paper: {}
      logo: {}
      color: {}
      fields: {}
      encoding: {}
    stages:
      # Small content is finished in this stage. Its short timeout soon kills a template that never ends.
      - run: typeset
        per: 1 input
        timeout: 30s
        with: &typesetting
          template: $template
          format: $format
          merge: $merge
          language: $language
          paper: $paper
          logo: $logo
          color: $color
          fields: $fields
          encoding: $encoding
      # Large content and batches of many records are typeset here, each with a deadline that fits its size.
      - {run: typeset-deferred, when: deferred, per: 1 document, timeout: 30s + 1s per page, with: *typesetting}
      - {name: merge, run: export, when: merge, with: {bookmarks: false}}
      - {name: pdfa-2b, run: export, when: "format == 'pdfa-2b'", per: 1 document, with: {format: pdfa-2b}}
      - {name: pdfa-3b, run: export, when: "format == 'pdfa-3b'", per: 1 document, with: {format: pdfa-3b}}
      - {name: preview, run: render, when: preview, per: 1 document, with: {keep: true}}

  # The controller runs this flow to test a template before it adds it.
  template-sample:
    help: The sample of a template's zip, as a PDF.
    stages:
      - {run: typeset-sample, per: 1 input, timeout: 30s}
