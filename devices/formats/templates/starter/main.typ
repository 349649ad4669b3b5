// `data` is the content: attributes and child elements by name. `each` makes a list of a field that may repeat.
#import "/oakgall.typ": accent-or, data, each, params, picture, sans

#set document(title: "Delivery note " + data.number)
#set page(paper: params.paper, margin: 25mm, numbering: "1")
#set text(font: sans, size: 10pt, lang: params.language)
#show heading: set text(size: 18pt, fill: accent-or(rgb("1f4e5f")))

#if params.logo != none { picture(params.logo, height: 17mm) }

= Delivery note #data.number

For #data.customer

#table(
  columns: (1fr, 25mm),
  align: (left, right),
  inset: (x: 0pt, y: 2mm),
  stroke: (rest: none, bottom: 0.4pt + gray),
  table.header[*Item*][*Quantity*],
  ..each(data.item).map(item => (item.name, item.quantity)).flatten(),
)
