devices:
  converter:
    flows:
      # Any input to one PDF. `inspect` finds the route by the file's content; a plain PDF has none.
      convert:
        params: {password: {}, embedded: {}, encoding: {}}
        stages:
          - {run: inspect, per: 1 document, with: {password: $password, embedded: $embedded}}
          - {run: office, when: route == 'office', per: 1 document, timeout: 5m, with: {password: $password}}
          - {run: compose, when: route == 'compose', per: 1 document, with: {password: $password, encoding: $encoding}}
          # A mail or an archive goes on as its parts. One that fails becomes a page that says so.
          - run: unpack
            when: route == 'unpack'
            per: 1 document
            with: {password: $password, embedded: $embedded, encoding: $encoding}
          - name: office-parts
            run: office
            when: route == 'office'
            per: 1 document
            timeout: 5m
            with: {password: $password}
            on-failure: keep
          - name: compose-parts
            run: compose
            when: route == 'compose'
            per: 1 document
            with: {password: $password, encoding: $encoding}
            on-failure: keep
          - {run: notice, when: error != '', per: 16 documents}
          - {run: bind, when: container != '', per: 1 input}
    devices:
      inspector: {function: inspect}
      office: {function: office}
      composer: {function: compose}
      renderer: {function: render}
      exporter: {function: export}

flows:
  convert:
    params: {format: {}, password: {}, embedded: convert, encoding: {}}
    stages:
      - {run: convert, per: 1 input, with: {password: $password, embedded: $embedded, encoding: $encoding}}
      - {run: export, when: format != 'pdf', per: 1 document, with: {format: $format}}

  render:
    params: {pages: {}, dpi: {}, width: {}, format: {}, quality: {}, password: {}, encoding: {}}
    stages:
      # A thumbnail of a PDF is done after the first stage.
      - run: preview
        per: 1 document
        with: {pages: $pages, dpi: $dpi, width: $width, format: $format, quality: $quality}
      - {run: convert, when: route != '', per: 1 input, with: {password: $password, encoding: $encoding}}
      - {run: select, when: converter != '', per: 1 document, with: {pages: $pages}}
      - run: render
        when: media_type == 'application/pdf'
        per: 8 pages
        with: {dpi: $dpi, width: $width, format: $format, quality: $quality}

  export:
    params:
      format: {}
      pages: {}
      split: {}
      bookmarks: {}
      title: {}
      author: {}
      subject: {}
      keywords: {}
      password: {}
      encoding: {}
    stages:
      - {run: convert, per: 1 input, with: {password: $password, encoding: $encoding}}
      - run: export
        with:
          format: $format
          pages: $pages
          split: $split
          bookmarks: $bookmarks
          title: $title
          author: $author
          subject: $subject
          keywords: $keywords
