// What every template can import from "/oakgall.typ". Oakgall puts this file beside main.typ.

#import "oakgall-params.typ": *

#let _content = json("/.content.json")

/// The content, as its reader gives it. For a mail merge, a list of records.
#let data = _content.data

/// For a mail merge: each field's name as the content spelled it.
#let labels = _content.at("labels", default: (:))
