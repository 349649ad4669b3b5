// The words of the job's language, and the small pieces of text that all parts of the invoice share.
#import "/oakgall-params.typ": accent-or, params

#let accent = accent-or(rgb("1f4e5f"))
#let ink = luma(25)
#let grey = luma(95)
#let hairline = 0.4pt + luma(200)

#let (words, types, categories, means, units, tax-dates, elements) = {
  let column = (de: 1, fr: 2).at(params.language, default: 0)
  let pick(entries) = entries.pairs().map(((key, all)) => (key, all.at(column))).to-dict()
  yaml("words.yaml").pairs().map(((name, entries)) => (name, pick(entries))).to-dict()
}

#let small = text.with(size: 7.5pt, fill: grey)
#let joined(separator, ..all) = all.pos().filter(it => it not in (none, "")).join(separator)
#let lines = joined.with("\n")
#let spaced = joined.with(" ")
#let filled-in(word, value) = words.at(word).replace("{}", value)
#let percent(number) = filled-in("percent", number)
#let with-unit(number, unit) = spaced(number, units.at(unit, default: unit))
#let _zeros = regex("[0.,]")
#let is-zero(amount) = amount.trim(_zeros) == ""
#let negated(amount) = if is-zero(amount) or amount.starts-with("−") { amount.trim("−") } else { "−" + amount }

/// Returns whether content may be too tall to keep on one page. What does not fit an unbreakable block is lost.
#let is-tall(it) = {
  let (text, line-end) = if type(it) == str { (it, "\n") } else { (json.encode(it), "\\n") }
  text.len() / 50 + text.matches(line-end).len() > 35
}

/// Returns the label and value of each of these keys that the group has.
#let known(group, ..keys) = keys.pos().filter(key => key in group).map(key => (words.at(key), group.at(key)))

#let pairs(width, rows) = if rows != () {
  set par(spacing: 0.6em, hanging-indent: width)
  for (label, value) in rows {
    if value != none { par(box(width: width, text(fill: grey, label)) + value) }
  }
}

#let period(group) = if "start" in group or "end" in group {
  group.at("start", default: "…") + " – " + group.at("end", default: "…")
}

#let category(group) = if "category" in group { categories.at(group.category, default: group.category) }

#let tax-date-rule(group) = if "tax-date-code" in group {
  tax-dates.at(group.tax-date-code, default: group.tax-date-code)
}

#let _other(entry, nested: false) = {
  let label = elements.at(entry.name, default: entry.label)
  if "value" in entry {
    let value = with-unit(words.at("flag-" + entry.value, default: entry.value), entry.at("unit", default: ""))
    return if nested { spaced(label, value) } else { joined(words.colon, if label == "" { entry.label } else { label }, value) }
  }
  let inside = entry.other.map(it => _other(it, nested: true)).join(", ")
  if label == "" { inside } else if nested and entry.other.len() > 1 { label + " (" + inside + ")" } else {
    label + if nested { " " } else { words.colon } + inside
  }
}

/// Returns a text for each value of the group that has no place of its own on the page.
#let other(group) = group.at("other", default: ()).map(_other)

/// Returns the label and the signed amount of an allowance or a charge.
#let adjustment(it, allowance: words.allowance, charge: words.charge) = {
  let is-charge = it.at("charge", default: false)
  let reason = it.at("reason", default: it.at("reason-code", default: none))
  let label = joined(words.colon, if is-charge { charge } else { allowance }, reason)
  let basis = spaced(if "percent" in it { percent(it.percent) }, if "base" in it { words.on + " " + it.base })
  let details = joined(", ", basis, ..other(it))
  if details != none { label += " (" + details + ")" }
  label = joined(", ", label, if "rate" in it { words.vat + " " + percent(it.rate) }, category(it))
  let amount = it.at("amount", default: "")
  (label, if is-charge { amount } else { negated(amount) })
}
