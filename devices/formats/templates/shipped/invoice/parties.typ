// What the page says about a party besides its address.
#import "words.typ": *

#let contact(party) = ("contact", "phone", "email", "endpoint").map(key => party.at(key, default: none)).dedup()

#let identifiers(party, id: true) = (
  ..party
    .at("tax-ids", default: ())
    .filter(it => "id" in it)
    .map(it => (if it.at("scheme", default: "") in ("VAT", "VA") { words.vat-id } else { words.tax-id }, it.id)),
  ..known(party, "register"),
  ..if id { known(party, "id") },
).map(pair => pair.join(" "))

#let particulars(party, id: true) = lines(
  ..contact(party),
  ..identifiers(party, id: id),
  party.at("legal", default: none),
  ..known(party, "delivered").map(it => it.join(" ")),
  ..other(party),
)
