#import "/oakgall.typ": break-long-words, data, params, picture, sans, serif
#import "nodes.typ": *

#let plain(nodes) = nodes.filter(it => type(it) == str).join(default: "")
#let margin-note = text.with(font: sans, size: 7.5pt, fill: grey)
#let shortened(line, most) = {
  let letters = line.clusters()
  if letters.len() > most { letters.slice(0, most).join() + "…" } else { line }
}

#set document(
  title: if data.plain-title == "" { "Article" } else { data.plain-title },
  author: data.authors.slice(0, calc.min(50, data.authors.len())).map(it => plain(it.name)),
)
#set page(
  paper: params.paper,
  margin: (x: 26mm, top: 26mm, bottom: 26mm),
  header: context if here().page() > 1 {
    margin-note(shortened(data.running-title, if chinese { 40 } else { 85 }) + h(1fr) + data.journal)
  },
  footer: context align(center, margin-note(str(here().page()))),
)
#set text(font: serif, size: if chinese { 10.5pt } else { 9.5pt }, lang: params.language, region: params.region)
// Chinese has more space between its lines, and every paragraph is indented by two characters.
#let leading = if chinese { 0.95em } else { 0.7em }
#set par(
  justify: true,
  leading: leading,
  spacing: leading,
  first-line-indent: if chinese { (amount: 2em, all: true) } else { 1.4em },
)
#show heading: set text(font: sans, fill: accent, size: 9.5pt, hyphenate: false)
#show heading: set par(justify: false)
#show heading: set block(above: 1.7em, below: 1em)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 2): set text(size: 10.5pt)
#show title: set text(font: sans, size: 20pt, fill: accent, hyphenate: false)
#set super(typographic: false)
#set sub(typographic: false)
#show math.equation: set text(size: 1.1em)
#show title: set par(leading: 0.45em)
#show link: set text(fill: accent)
#show raw.where(block: true): it => block(width: 100%, fill: luma(246), inset: 3mm, spacing: 1.2em, {
  set par(justify: false)
  it
})
#show footnote.entry: set par(first-line-indent: 0pt)
#set footnote.entry(indent: 0pt)
#show quote: set block(spacing: 1.2em)
// Chinese has no italics, and uses another typeface for emphasis.
#show emph: it => if chinese { text(font: (serif.first(), sans.last()), it) } else { it }
#show: break-long-words.with(length: 60)

#let noted(it) = (if it.label != () { super(render(it.label)) + h(0.15em) }) + render(it.text)

#let byline(article) = {
  let named = article.authors.map(it => render(it.name) + if it.marks != () { super(render(it.marks)) })
  if article.behalf != () { named.push(render(article.behalf)) }
  if named != () { block(spacing: 1.3em, text(size: 10.5pt, named.join(words.comma))) }
  for group in (article.affiliations, article.author-notes).filter(it => it != ()) {
    minor(size: 7.5pt, block(spacing: 1.2em, text(fill: grey, group.map(noted).join(linebreak()))))
  }
}

#let summary(article) = {
  for abstract in article.abstracts {
    let language = if abstract.language == none { params.language } else { abstract.language }
    set text(lang: language)
    set text(font: "Noto Serif") if chinese and language != "zh"
    show heading: set text(size: 9pt)
    show heading: set block(above: 1.1em, below: 0.8em)
    show heading.where(level: 1): set text(size: 10.5pt)
    block(width: 100%, fill: accent.lighten(94%), inset: 4.5mm, spacing: 1.4em, {
      minor(size: 9pt, render(abstract.c, words: words-for(language)))
    })
  }
  for group in article.keywords {
    let words = if group.language == "" { words } else { words-for(group.language) }
    let name = if group.title == () { words.keywords } else { render(group.title) }
    let lead = text(font: sans, weight: "bold", fill: accent, name + words.colon)
    minor(block(lead + group.words.map(render).join(words.semicolon)))
  }
}

#let information(article, level) = if article.information != () {
  let name(it) = {
    let (element, ..kind) = it.name.split(" ")
    let spelled = upper(element.first()) + element.slice(1).replace("-", " ")
    all-words.names.at(element, default: spelled) + if kind != () { " (" + kind.join(" ") + ")" }
  }
  heading(level: level, words.information)
  set par(justify: false)
  minor(size: 7.5pt, text(font: sans, grid(
    columns: (36mm, 1fr),
    column-gutter: 3mm,
    row-gutter: 0.9em,
    ..article.information.map(it => (text(fill: grey, name(it)), [#render(it.c)])).flatten(),
  )))
}

#let whole(article, level: 1) = {
  {
    set text(font: sans, hyphenate: false)
    set par(justify: false, first-line-indent: 0pt)
    set align(center) if chinese and level == 1
    if level == 1 {
      if article.subjects != () { block(below: 1.4em, margin-note(render(article.subjects))) }
      if article.title != () { title(render(article.title)) }
    } else {
      heading(level: level - 1, render(article.anchor + article.title) + if article.title == () { "—" })
      let about = (article.subjects, article.issue).filter(it => it != ())
      if about != () { block(margin-note(about.map(render).join(" · "))) }
    }
    for it in article.subtitles {
      // A translated title with no Chinese in it keeps Western quotation marks.
      set text(font: "Noto Sans") if regex("\p{Han}") not in plain(it)
      block(spacing: 1em, text(size: 12.5pt, fill: grey, render(it)))
    }
    byline(article)
  }
  summary(article)
  v(0.8em)
  render(article.body, top: true)
  information(article, level)
  for part in article.parts {
    block(above: 2.5em, sticky: true, line(length: 100%, stroke: 0.8pt + accent))
    whole(part, level: level + 1)
  }
}

#if params.logo != none { block(picture(params.logo, alt: data.journal, height: 12mm)) }
#if data.journal != "" or data.issue != () {
  block(width: 100%, stroke: (bottom: 0.8pt + accent), inset: (bottom: 2.5mm), below: 7mm, {
    set par(justify: false)
    text(font: sans, weight: "bold", fill: accent, data.journal) + h(1fr) + margin-note(render(data.issue))
  })
}
#whole(data)
