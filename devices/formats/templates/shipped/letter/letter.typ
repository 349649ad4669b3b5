// Lays out one record as a letter.
#import "/oakgall-params.typ": accent-or, params, picture

#let accent = accent-or(rgb("1f4e5f"))
#let small = text.with(size: 7.5pt, fill: luma(95))
#let hairline = 0.4pt + luma(200)
#let parts = yaml("fields.yaml")

#let today = {
  let day = datetime.today()
  let formats = (
    en: "[day padding:none] [month repr:long] [year]",
    de: "[day].[month].[year]",
    zh: "[year]年[month padding:none]月[day padding:none]日",
  )
  day.display(formats.at(params.language, default: "[year]-[month]-[day]"))
}

#let joined(texts, separator) = texts.filter(it => it != "").join(separator, default: "")
#let as-text(value, separator: "\n") = {
  if type(value) == dictionary { value = value.values() }
  if type(value) == array { return joined(value.map(as-text.with(separator: separator)), separator) }
  if type(value) == bool { repr(value) } else { (value + "").replace("\r\n", "\n").replace("\t", " ") }
}
#let spaced(..all) = joined(all.pos(), " ")

#let blank-line = regex("\n\s*\n")
#let placeholder = regex("\{\{([^{}]+)\}\}")
#let plain(name) = {
  let parted = name.normalize().replace(regex("([a-z])([A-Z])"), it => it.captures.join(" "))
  lower(joined(parted.split(regex("[^\p{L}\p{M}\p{N}]+")), "-"))
}
/// Splits a text into pairs of the words before a placeholder and its name. Typst caches this from letter to letter.
#let pieces(text) = {
  if "{{" not in text { return ((text, none),) }
  text.split(placeholder).zip(text.matches(placeholder).map(match => match.captures.first()) + (none,))
}
#let refuse(why, record) = panic(why + ", but the fields are " + record.keys().join(", "))

/// Returns a record's fields by their role in the letter, with {{placeholders}} filled in. `rest` has the unused ones.
#let sort-out(record, labels) = {
  // The recipient may come as an object of its own.
  for key in ("recipient", "to", "address") {
    if type(record.at(key, default: none)) == dictionary { record += record.remove(key) }
  }
  let (letter, rest) = ((:), record)
  for (part, names) in parts {
    let name = none // This uses a loop, because Typst would hash the record for each call of a closure.
    for each in names.rev() { if record.at(each, default: "") != "" { name = each } }
    if name == none {
      letter.insert(part, "")
      continue
    }
    let value = as-text(record.at(name), separator: if part == "body" { "\n\n" } else { "\n" })
    let _ = rest.remove(name, default: none)
    let filled = ""
    for (text, used) in pieces(value) {
      filled += text
      if used == none { continue }
      let field = plain(used)
      if field not in record { refuse("'" + name + "' uses {{" + used + "}}", record) }
      let _ = rest.remove(field, default: none)
      filled += as-text(record.at(field))
    }
    letter.insert(part, filled)
  }
  let rest = rest.pairs().map(((name, value)) => (labels.at(name, default: name), as-text(value)))
  letter + (rest: rest.filter(((_, value)) => value != ""))
}

#let address(it) = {
  let american = it.state != "" or upper(it.country) in ("US", "USA", "UNITED STATES", "GB", "UK", "UNITED KINGDOM")
  let place = if american { spaced(it.city, it.state, it.postcode) } else { spaced(it.postcode, it.city) }
  // "Name" beside a first name may be the whole name or only the last.
  let unless-named(part) = if " " + part + " " in " " + it.name + " " { "" } else { part }
  let person = spaced(it.title, unless-named(it.first-name), it.name, unless-named(it.last-name))
  joined((it.company, person, it.address, it.address-2, place, it.country), "\n")
}

#let letter(record, labels, alone: true) = {
  let it = sort-out(record, labels)
  let recipient = address(it)
  if recipient == "" {
    let filled = record.keys().filter(name => record.at(name) != "").join(", ", default: "none")
    panic("a letter needs a name, company or address, but the filled fields are " + filled)
  }
  let sender = it.sender.split("\n").filter(line => line != "")

  let footer-lines = it.footer.split("\n").map(line => calc.ceil(line.len() / 115)).sum()

  set page(
    margin: (left: 25mm, right: 22mm, top: 20mm, bottom: 24mm + footer-lines * 4mm),
    footer-descent: 8mm,
    header: context {
      // A single letter does not use the counter, which would cause a second layout pass.
      let number = if alone { here().page() } else { counter(page).get().first() }
      if number > 1 { small(recipient.split("\n").first() + h(1fr) + str(number)) }
    },
    footer: if it.footer != "" { block(width: 100%, stroke: (top: hairline), inset: (top: 2.5mm), small(it.footer)) },
  )
  // The address is placed for the window of a DIN 5008 envelope.
  block(height: 25mm, below: 0pt, if params.logo != none {
    picture(params.logo, alt: sender.at(0, default: none), height: 17mm)
  } else if sender != () {
    text(size: 15pt, weight: "bold", fill: accent, sender.first())
  })
  grid(
    columns: (85mm, 1fr, 0pt),
    align: (left, right, left),
    block(height: 5mm, below: 2mm, small(joined(sender.slice(0, calc.min(3, sender.len())), " · "))) + recipient,
    text(size: 8.5pt, fill: luma(95), sender.join("\n", default: "")),
    v(45mm),
  )
  align(right, joined((it.reference, if it.date == "" { today } else { it.date }), " · "))
  if it.subject != "" { heading(it.subject) }
  for paragraph in (it.salutation, ..it.body.split(blank-line)).filter(text => text != "") { par(paragraph) }
  if it.rest != () {
    block(spacing: 1.6em, table(
      columns: (45mm, 1fr),
      inset: (x: 0pt, y: 2mm),
      column-gutter: 3mm,
      stroke: (x: none, y: hairline),
      ..it.rest.map(((name, value)) => (text(fill: luma(95), name), value)).flatten(),
    ))
  }
  block(above: 1.8em, breakable: false, it.closing + if it.signature != "" { v(11mm) + it.signature })
  if not alone { counter(page).update(0) }
}
