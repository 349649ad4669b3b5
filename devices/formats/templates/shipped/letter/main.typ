#import "/oakgall.typ": break-long-words, data, labels, params, sans
#import "letter.typ": accent, letter, sort-out

#let subject = if data.len() == 1 { sort-out(data.first(), labels).subject } else { "" }
#set document(title: if subject == "" { "Letter" } else { subject })
#set page(paper: params.paper)
#set text(font: sans, size: 10pt, lang: params.language, region: params.region, fill: luma(25))
#set par(leading: 0.75em, spacing: 1.5em)
#set heading(bookmarked: params.format == "pdfua-1")
#show heading: set text(size: 11.5pt, fill: accent)
#show heading: set block(above: 2em, below: 1.8em)
#show: break-long-words.with(length: 45)

#for record in data { letter(record, labels, alone: data.len() == 1) }
