// Everything in "/oakgall.typ" except the content. A module that imports only this is evaluated once for many jobs.

#let _job = json("/.params.json")

/// The job's parameters: language, region, paper, logo, color, format and fields.
#let params = _job.params

/// The path of each of the job's assets, by its name.
#let assets = _job.assets

/// Returns the job's accent colour, or `default` if it has none.
#let accent-or(default) = if params.color == none { default } else { rgb(params.color) }

// `sans` and `serif` list the font families for the job's language, with the Latin one first.
#let _han = if params.language == "ja" { "JP" } else if params.language == "ko" { "KR" } else {
  (TW: "TC", HK: "HK").at(params.region + "", default: "SC")
}
#let _family(name) = {
  let han = name + " CJK " + _han
  // Chinese text takes its quotation marks and dashes from the Chinese font.
  if params.language in ("zh", "ja") { ((name: name, covers: "latin-in-cjk"), han) } else { (name, han) }
}
#let sans = _family("Noto Sans")
#let serif = _family("Noto Serif")

/// Returns a field as a list, whether it was absent, single or repeated.
#let each(value) = if value == none { () } else if type(value) == array { value } else { (value,) }

/// Shows an image that the job sent. It takes the arguments of `image`.
#let picture(name, alt: none, ..args) = {
  if name not in assets { panic("the image '" + name + "' was not sent as an asset") }
  image(assets.at(name), alt: if alt in (none, "") { name } else { alt }, ..args)
}

// This is a function, so that Typst caches the compiled pattern.
#let _long-word(length) = regex("[0-9A-Za-z_.,@+=:;()&%#*\u{a0}-\u{52f}]{" + str(length) + ",}")

/// A show rule that lets a word of `length` or more characters break anywhere rather than overrun its column.
/// It is slow, so it applies only to content that has such a word.
#let break-long-words(body, length: 26) = {
  let long = _long-word(length)
  if long not in read("/.content.json") + json.encode(params.fields) { return body }
  show long: word => if "\u{a0}" in word.text { word.text.replace("\u{a0}", " ") } else {
    word.text.clusters().chunks(5).map(array.join).join(h(0.01pt))
  }
  body
}

/// A grey box that stands in for an image.
#let placeholder(label, width: 100%, height: 30mm) = block(
  width: width,
  height: height,
  fill: luma(246),
  stroke: (paint: luma(170), thickness: 0.5pt, dash: "dashed"),
  inset: 4pt,
  breakable: false,
  align(center + horizon, par(justify: false, text(font: sans, size: 7.5pt, fill: luma(90), label))),
)
