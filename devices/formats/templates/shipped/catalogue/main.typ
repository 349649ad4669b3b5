#import "/oakgall.typ": accent-or, break-long-words, data, params, picture, placeholder, sans

#let accent = accent-or(rgb("1f4e5f"))
#let grey = luma(95)
#let hairline = 0.4pt + luma(200)
#let words = (
  de: (contents: "Inhalt", index: "Register"),
  zh: (contents: "目录", index: "索引"),
).at(params.language, default: (contents: "Contents", index: "Index"))

#set document(title: data.title, author: data.publisher)
#set text(font: sans, size: 9pt, lang: params.language, region: params.region, fill: luma(25))
#set par(leading: 0.6em)
#show heading: set text(size: 22pt, fill: accent)
#show heading: set block(below: 7mm)
#show: break-long-words.with(length: 40)

#page(paper: params.paper, margin: 0pt, {
  block(width: 100%, height: 62%, fill: accent, inset: (x: 24mm, bottom: 18mm), below: 14mm, align(bottom, {
    set text(fill: white)
    show title: set text(size: 38pt)
    title(par(leading: 0.35em, data.title))
    block(above: 9mm, text(size: 16pt, data.subtitle))
  }))
  pad(x: 24mm, {
    if params.logo != none { block(below: 6mm, picture(params.logo, alt: data.publisher, height: 18mm)) }
    text(size: 13pt, weight: "bold", fill: accent, data.publisher)
  })
})

#set page(
  paper: params.paper,
  margin: (x: 20mm, top: 26mm, bottom: 22mm),
  footer: context align(right, text(size: 8pt, fill: grey, str(here().page()))),
)

// Each part sets its own running head. One head that looked up its part would cost a query on every page.
#let part(name, ..args, body) = page(
  header: text(size: 8pt, fill: grey, data.title + h(1fr) + text(fill: accent, weight: "bold", name)),
  ..args,
  body,
)

#part(words.contents, {
  show outline.entry: set block(above: 1.3em)
  set outline.entry(fill: repeat(text(fill: luma(170), "."), gap: 0.3em))
  show outline.entry: set text(size: 10.5pt)
  heading(outlined: false, bookmarked: true, words.contents)
  outline(title: none)
})

#let currency = data.currency
#let strong-line = text.with(size: 10pt, weight: "bold")
#let aside = text.with(size: 8pt, fill: grey)

#let entry(product, indent) = {
  let picture = if "image" not in product { h(0pt) } else if product.image.asset == none {
    placeholder(product.image.file, width: 28mm, height: 21mm)
  } else {
    picture(product.image.asset, alt: product.name, width: 28mm, height: 21mm, fit: "contain")
  }
  let story = strong-line(fill: accent, product.name)
  if "description" in product { story += "\n" + product.description }
  if product.properties != () { story += "\n" + aside(product.properties.map(pair => pair.join(": ")).join(" · ")) }
  let offer = aside(product.sku)
  if "price" in product { offer = strong-line((product.price + " " + currency).trim()) + "\n" + offer }
  // A product stays on one page, unless it may not fit on one.
  let long = product.at("description", default: "").len() + json.encode(product.properties).len() > 3000
  block(width: 100%, spacing: 0pt, inset: (y: 3.2mm), stroke: (top: hairline), breakable: long, {
    [#metadata(none)<product>]
    // A stack lays out its parts once and a grid twice, but only a grid can continue on the next page.
    if long { grid(columns: (indent, 1fr, 34mm), picture, story, align(right, offer)) } else {
      stack(dir: ltr, picture, 1fr, block(width: 100% - indent - 34mm, story), block(width: 34mm, align(right, offer)))
    }
  })
}

#for section in data.sections {
  let indent = if section.products.any(product => "image" in product) { 33mm } else { 0pt }
  part(section.title, {
    heading(section.title)
    if section.introduction != "" { block(width: 130mm, below: 7mm, text(size: 10.5pt, section.introduction)) }
    for product in section.products { entry(product, indent) }
  })
}

#if data.index != () {
  part(words.index, columns: 3, {
    place(top, float: true, scope: "parent", clearance: 7mm, heading(words.index))
    set text(size: 8pt)
    set par(hanging-indent: 1em, spacing: 0.6em)
    context {
      let places = query(<product>).map(it => it.location().position())
      if places != () {
        for group in data.index {
          block(above: 1.6em, below: 0.8em, sticky: true, text(size: 10pt, weight: "bold", fill: accent, group.initial))
          for (term, products) in group.terms {
            // This uses a loop, because Typst would hash all the locations again for each closure that captured them.
            let (links, last) = ((), none)
            for number in products {
              let place = places.at(number)
              if place.page != last { links.push(link(place, str(place.page))) }
              last = place.page
            }
            par(term + "\u{2002}" + links.join(", "))
          }
        }
      }
    }
  })
}
