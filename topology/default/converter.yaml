devices:
  converter:
    flows:
      # Converts any input to one PDF. `inspect` sets the fact `route` from the file's content. A plain PDF has none.
      convert:
        params:
          password: {}
          embedded: {}
          encoding: {}
          paper: {}
          landscape: {}
          margins: {}
          fit: {}
          locale: {}
          header: {}
          footer: {}
          tags: {}
          wait-for: {}
          script-timeout: {}
        stages:
          - {run: inspect, per: 1 document, with: {password: $password, embedded: $embedded}}
          - &office
            run: office
            when: route == 'office'
            per: 1 document
            timeout: 5m
            with:
              password: $password
              paper: $paper
              landscape: $landscape
              margins: $margins
              fit: $fit
              locale: $locale
          # Where no host has Chromium, `compose` converts HTML and Markdown without it.
          - &browser
            run: browser
            when: route == 'compose' and (media_type == 'text/html' or media_type == 'text/markdown')
            per: 1 document
            fallback: compose
            fallback-on: [missing-program, no-device]
            with: &composing
              password: $password
              encoding: $encoding
              paper: $paper
              landscape: $landscape
              margins: $margins
              header: $header
              footer: $footer
              tags: $tags
              wait-for: $wait-for
              script-timeout: $script-timeout
          - {run: compose, when: route == 'compose', per: 1 document, with: *composing}
          # A mail or an archive is replaced by its parts. A part that fails becomes a page that says so.
          - run: unpack
            when: route == 'unpack'
            per: 1 document
            with: {password: $password, embedded: $embedded, encoding: $encoding}
          - {<<: *office, name: office-parts, on-failure: keep}
          - {<<: *browser, name: browser-parts, on-failure: keep}
          - name: compose-parts
            run: compose
            # A plain PDF or a converted office file comes here only to get the finding `parameter-ignored`.
            when: >-
              error == '' and (route == 'compose'
              or (media_type == 'application/pdf' and converter == '' and (paper or landscape or margins))
              or (media_type == 'application/pdf' and (converter == '' or converter == 'libreoffice')
              and (header or footer)))
            per: 1 document
            with: *composing
            on-failure: keep
          - {run: notice, when: error != '', per: 16 documents}
          - {run: bind, when: container != '', per: 1 input}
    devices:
      inspector: {function: inspect}
      office: {function: office}
      browser: {function: browser}
      composer: {function: compose}
      renderer: {function: render}
      exporter: {function: export}

flows:
  convert:
    params:
      format: {}
      password: {}
      embedded: convert
      encoding: {}
      paper: {}
      landscape: {}
      margins: {}
      fit: {}
      locale: {}
      header: {}
      footer: {}
      tags: {}
      wait-for: {}
      script-timeout: {}
    stages:
      - run: convert
        per: 1 input
        with:
          password: $password
          embedded: $embedded
          encoding: $encoding
          paper: $paper
          landscape: $landscape
          margins: $margins
          fit: $fit
          locale: $locale
          header: $header
          footer: $footer
          tags: $tags
          wait-for: $wait-for
          script-timeout: $script-timeout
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
