# Each entry is [English, German, French]. A value takes the place of {}.
words:
  colon: [": ", ": ", "\_: "]
  percent: ["{}%", "{}\_%", "{}\_%"]
  flag-true: ["yes", ja, oui]
  flag-false: ["no", nein, non]
  unknown-type: ["Document (type {})", "Beleg (Typ {})", "Document (type {})"]
  copy: [copy, Kopie, copie]
  test: [test, Test, test]
  date: [Date, Datum, Date]
  due: [Due date, Fällig am, Échéance]
  delivered: [Delivery date, Lieferdatum, Livraison]
  tax-date: [Tax point, Steuerdatum, Exigibilité TVA]
  period: [Period, Zeitraum, Période]
  customer: [Customer no., Kundennummer, N° client]
  supplier: [Supplier no., Lieferanten-Nr., N° fournisseur]
  buyer-reference: [Your reference, Ihre Referenz, Votre référence]
  order: [Purchase order, Bestellung, Commande]
  sales-order: [Sales order, Auftrag, Ordre de vente]
  quotation: [Quotation, Angebot, Devis]
  contract: [Contract, Vertrag, Contrat]
  project: [Project, Projekt, Projet]
  tender: [Tender, Vergabe, Appel d’offres]
  object: [Object, Objekt, Objet facturé]
  despatch: [Despatch advice, Lieferavis, Avis d’expédition]
  delivery-note: [Delivery note, Lieferschein, Bon de livraison]
  receipt: [Receiving advice, Wareneingang, Avis de réception]
  account: [Cost account, Kontierung, Imputation]
  preceding: [Refers to invoice, Zu Rechnung, Facture d’origine]
  position: [No., Pos., N°]
  description: [Description, Bezeichnung, Désignation]
  quantity: [Quantity, Menge, Quantité]
  price: [Unit price, Einzelpreis, Prix unit.]
  vat: [VAT, USt., TVA]
  tax: [Tax, Steuer, Taxe]
  amount: [Amount, Betrag, Montant]
  parent: [Part of line, Zu Position, Fait partie de la ligne]
  item: [Item no., Art.-Nr., Réf.]
  buyer-item: [Your item no., Ihre Art.-Nr., Votre réf.]
  standard-item: [Global item no., Globale Art.-Nr., Code article]
  class: [Class, Klassifikation, Classification]
  origin: [Origin, Ursprung, Origine]
  order-line: [Order line, Bestellposition, Ligne de commande]
  list-price: [List price, Listenpreis, Prix brut]
  price-discount: [Price discount, Preisnachlass, Rabais sur le prix]
  price-charge: [Price surcharge, Preiszuschlag, Majoration du prix]
  per: [per, je, pour]
  of: [of, von, sur]
  "on": ["on", auf, sur]
  charge: [Charge, Zuschlag, Frais]
  allowance: [Allowance, Nachlass, Remise]
  line-total: [Sum of lines, Summe der Positionen, Total des lignes]
  allowance-total: [Total allowances, Summe der Nachlässe, Total des remises]
  charge-total: [Total charges, Summe der Zuschläge, Total des frais]
  net: [Net total, Nettobetrag, Total HT]
  tax-total: [Total VAT, Umsatzsteuer gesamt, Total TVA]
  tax-currency: [Currency for VAT, Währung der Umsatzsteuer, Devise de la TVA]
  gross: [Total with VAT, Bruttobetrag, Total TTC]
  prepaid: [Already paid, Bereits gezahlt, Déjà payé]
  rounding: [Rounding, Rundung, Arrondi]
  payable: [Amount due, Zahlbetrag, Net à payer]
  credited: [Amount credited, Gutschriftsbetrag, Montant de l’avoir]
  payment: [Payment, Zahlung, Paiement]
  method: [Method, Zahlungsart, Mode de paiement]
  enclosures: [Enclosures, Anlagen, Pièces jointes]
  other: [Further details, Weitere Angaben, Autres informations]
  iban: [Account, Konto, Compte]
  holder: [Account holder, Kontoinhaber, Titulaire]
  bic: [BIC, BIC, BIC]
  card: [Card, Karte, Carte]
  card-holder: [Card holder, Karteninhaber, Titulaire de la carte]
  debited: [Debited account, Belastetes Konto, Compte débité]
  mandate: [Mandate, Mandatsreferenz, Mandat]
  creditor: [Creditor ID, Gläubiger-ID, Identifiant créancier]
  remittance: [Reference, Verwendungszweck, Référence]
  skonto: ["{} discount", "{} Skonto", "Escompte {}"]
  skonto-days: ["if paid within {}", "bei Zahlung innerhalb von {}", "en cas de paiement sous {}"]
  verzug: ["{} interest", "{} Verzugszinsen", "Pénalité de retard {}"]
  verzug-days: ["after {}", "nach {}", "après {}"]
  days: ["{} days", "{} Tagen", "{} jours"]
  by: ["Payable by {}", "Zahlbar bis {}", "Payable au plus tard le {}"]
  until: ["if paid by {}", "bei Zahlung bis {}", "en cas de paiement au plus tard le {}"]
  from: ["counted from {}", "gerechnet ab {}", "à compter du {}"]
  seller: [Supplier, Lieferant, Fournisseur]
  buyer: [Customer, Kunde, Client]
  ship-to: [Delivered to, Lieferanschrift, Adresse de livraison]
  payee: [Payee, Zahlungsempfänger, Bénéficiaire]
  representative: [Tax representative, Steuervertreter, Représentant fiscal]
  invoicer: [Invoiced by, Rechnungssteller, Facturé par]
  invoicee: [Invoiced to, Rechnungsempfänger, Facturé à]
  payer: [Payer, Zahlungspflichtiger, Payeur]
  ship-from: [Shipped from, Versender, Expédié par]
  final-recipient: [Final recipient, Endempfänger, Destinataire final]
  end-user: [End user, Endverbraucher, Utilisateur final]
  seller-agent: [Supplier’s agent, Vertreter des Lieferanten, Agent du fournisseur]
  buyer-agent: [Customer’s agent, Vertreter des Kunden, Agent du client]
  buyer-representative: [Customer’s tax representative, Steuervertreter des Kunden, Représentant fiscal du client]
  vat-id: [VAT ID, USt-IdNr., N° TVA]
  tax-id: [Tax no., Steuernummer, N° fiscal]
  register: [Register no., Registernummer, Immatriculation]
  id: [ID, Kennung, Identifiant]
  page: [Page, Seite, Page]

# UNTDID 1001: all the codes that EN 16931 allows.
types:
  "71": [Request for payment, Zahlungsaufforderung, Demande de paiement]
  "80": [Debit note, Belastungsanzeige, Note de débit]
  "81": [Credit note, Gutschrift, Avoir]
  "82": [Invoice for metered services, Verbrauchsabrechnung, Facture de consommation]
  "83": [Credit note for a financial adjustment, Wertgutschrift, Avoir financier]
  "84": [Debit note for a financial adjustment, Wertbelastung, Note de débit financière]
  "102": [Tax notification, Steuermitteilung, Avis d’imposition]
  "130": [Invoicing data sheet, Rechnungsdatenblatt, Fiche de facturation]
  "202": [Direct payment valuation, Aufstellung zur Direktzahlung, Décompte de paiement direct]
  "203": [Provisional payment valuation, Vorläufige Leistungsaufstellung, Décompte provisoire]
  "204": [Payment valuation, Leistungsaufstellung, Décompte]
  "211": [Interim application for payment, Abschlagsforderung, Demande de paiement intermédiaire]
  "218": [Final payment request, Schlusszahlungsforderung, Demande de paiement final]
  "219": [Payment request for completed units, Zahlungsaufforderung für Teilleistungen, Demande de paiement des unités achevées]
  "261": [Self-billed credit note, Selbst ausgestellte Gutschrift, Avoir (autofacturation)]
  "262": [Consolidated credit note, Sammelgutschrift, Avoir global]
  "295": [Price variation invoice, Rechnung zur Preisänderung, Facture de révision de prix]
  "296": [Credit note for a price variation, Gutschrift zur Preisänderung, Avoir de révision de prix]
  "308": [Del credere credit note, Delkredere-Gutschrift, Avoir ducroire]
  "325": [Pro forma invoice, Proformarechnung, Facture pro forma]
  "326": [Partial invoice, Teilrechnung, Facture partielle]
  "331": [Invoice with packing list, Rechnung mit Packliste, Facture avec liste de colisage]
  "380": [Invoice, Rechnung, Facture]
  "381": [Credit note, Gutschrift, Avoir]
  "382": [Commission note, Provisionsabrechnung, Note de commission]
  "383": [Debit note, Belastungsanzeige, Note de débit]
  "384": [Corrected invoice, Rechnungskorrektur, Facture rectificative]
  "385": [Consolidated invoice, Sammelrechnung, Facture récapitulative]
  "386": [Prepayment invoice, Vorauszahlungsrechnung, Facture d’acompte]
  "387": [Hire invoice, Mietrechnung, Facture de location]
  "388": [Tax invoice, Steuerrechnung, Facture fiscale]
  "389": [Self-billed invoice, Gutschrift (Selbstfakturierung), Facture (autofacturation)]
  "390": [Del credere invoice, Delkredere-Rechnung, Facture ducroire]
  "393": [Factored invoice, Rechnung (Factoring), Facture affacturée]
  "394": [Lease invoice, Leasingrechnung, Facture de crédit-bail]
  "395": [Consignment invoice, Konsignationsrechnung, Facture de consignation]
  "396": [Credit note (factored), Gutschrift (Factoring), Avoir affacturé]
  "420": [Credit note (OCR payment), Gutschrift (OCR-Zahlung), Avoir (paiement OCR)]
  "456": [Debit advice, Belastungsanzeige, Avis de débit]
  "457": [Reversal of debit, Storno einer Belastung, Annulation de débit]
  "458": [Reversal of credit, Storno einer Gutschrift, Annulation de crédit]
  "471": [Self-billed corrected invoice, Korrigierte Gutschrift (Selbstfakturierung), Facture rectificative (autofacturation)]
  "472": [Factored corrected invoice, Rechnungskorrektur (Factoring), Facture rectificative affacturée]
  "473":
    - Self-billed factored corrected invoice
    - Korrigierte Gutschrift (Selbstfakturierung, Factoring)
    - Facture rectificative affacturée (autofacturation)
  "500":
    - Self-billed prepayment invoice
    - Gutschrift über Vorauszahlung (Selbstfakturierung)
    - Facture d’acompte (autofacturation)
  "501":
    - Self-billed factored invoice
    - Gutschrift (Selbstfakturierung, Factoring)
    - Facture affacturée (autofacturation)
  "502":
    - Self-billed factored credit note
    - Selbst ausgestellte Gutschrift (Factoring)
    - Avoir affacturé (autofacturation)
  "503": [Prepayment credit note, Gutschrift zur Vorauszahlung, Avoir d’acompte]
  "527": [Self-billed debit note, Selbst ausgestellte Belastungsanzeige, Note de débit (autofacturation)]
  "532": [Forwarder’s credit note, Speditionsgutschrift, Avoir du transitaire]
  "553": [Forwarder’s invoice discrepancy report, Abweichungsbericht zur Speditionsrechnung, Rapport d’écarts du transitaire]
  "575": [Insurer’s invoice, Versicherungsrechnung, Facture de l’assureur]
  "623": [Forwarder’s invoice, Speditionsrechnung, Facture du transitaire]
  "633": [Port charges, Hafengebührenabrechnung, Frais portuaires]
  "751": [Invoice information for accounting, Buchungshilfe, Informations de facture pour la comptabilité]
  "780": [Freight invoice, Frachtrechnung, Facture de fret]
  "817": [Claim notification, Schadensmeldung, Avis de réclamation]
  "870": [Consular invoice, Konsulatsfaktura, Facture consulaire]
  "875": [Partial construction invoice, Abschlagsrechnung, Facture de situation]
  "876": [Partial final construction invoice, Teilschlussrechnung, Décompte définitif partiel]
  "877": [Final construction invoice, Schlussrechnung, Décompte définitif]
  "935": [Customs invoice, Zollrechnung, Facture douanière]

# UNTDID 5305
categories:
  Z: [Zero rated, Nullsatz, Taux zéro]
  E: [Exempt from VAT, Steuerfrei, Exonéré de TVA]
  AE: [Reverse charge, Steuerschuldnerschaft des Leistungsempfängers, Autoliquidation]
  K: [Intra-Community supply, Innergemeinschaftliche Lieferung, Livraison intracommunautaire]
  G: [Export outside the EU, Ausfuhrlieferung, Exportation hors UE]
  O: [Outside the scope of VAT, Nicht steuerbar, Hors du champ de la TVA]
  L: [Canary Islands tax (IGIC), IGIC (Kanarische Inseln), IGIC (îles Canaries)]
  M: [Ceuta and Melilla tax (IPSI), IPSI (Ceuta und Melilla), IPSI (Ceuta et Melilla)]
  B: [Split payment, Split Payment, Paiement fractionné]

# When the VAT falls due. UBL takes these codes from UNTDID 2005, and CII from UNTDID 2475.
tax-dates:
  "3": &invoice [Date of invoice, Rechnungsdatum, Date de facture (débits)]
  "5": *invoice
  "35": &delivery [Date of delivery, Lieferdatum, Date de livraison]
  "29": *delivery
  "432": &payment [Date of payment, Zahlungsdatum, Date de paiement (encaissements)]
  "72": *payment

# UNTDID 4461
means:
  "1": [As agreed, Wie vereinbart, Comme convenu]
  "10": [Cash, Barzahlung, Espèces]
  "20": [Cheque, Scheck, Chèque]
  "30": [Credit transfer, Überweisung, Virement]
  "31": [Debit transfer, Überweisung, Virement]
  "42": [Payment to bank account, Zahlung auf Bankkonto, Paiement sur compte bancaire]
  "48": [Bank card, Kartenzahlung, Carte bancaire]
  "49": [Direct debit, Lastschrift, Prélèvement]
  "54": [Credit card, Kreditkarte, Carte de crédit]
  "55": [Debit card, Debitkarte, Carte de débit]
  "57": [Standing agreement, Dauerauftrag, Accord permanent]
  "58": [SEPA credit transfer, SEPA-Überweisung, Virement SEPA]
  "59": [SEPA direct debit, SEPA-Lastschrift, Prélèvement SEPA]
  "68": [Online payment, Online-Zahlung, Paiement en ligne]
  "97": [Clearing between partners, Verrechnung, Compensation]
  ZZZ: [As agreed, Wie vereinbart, Comme convenu]

# UN/ECE Recommendations 20 and 21. Any other unit is printed as its code.
units:
  C62: ["", "", ""]
  EA: [pcs, Stk., pces]
  H87: [pcs, Stk., pces]
  XPP: [pcs, Stk., pces]
  NAR: [pcs, Stk., pces]
  PR: [pairs, Paar, paires]
  SET: [sets, Satz, lots]
  LS: [flat, psch., forfait]
  XPK: [packs, Pkg., paquets]
  XBX: [boxes, Kisten, boîtes]
  XBC: [crates, Kästen, casiers]
  XCT: [cartons, Kartons, cartons]
  XPX: [pallets, Pal., palettes]
  XRO: [rolls, Rollen, rouleaux]
  XBO: [bottles, Fl., bout.]
  SEC: [s, s, s]
  MIN: [min, Min., min]
  HUR: [h, Std., h]
  DAY: [d, Tg., j]
  WEE: [wk, Wo., sem.]
  MON: [mo, Mon., mois]
  ANN: [yr, J., an]
  GRM: [g, g, g]
  KGM: [kg, kg, kg]
  TNE: [t, t, t]
  MMT: [mm, mm, mm]
  CMT: [cm, cm, cm]
  MTR: [m, m, m]
  KMT: [km, km, km]
  MTK: [m², m², m²]
  MTQ: [m³, m³, m³]
  MLT: [ml, ml, ml]
  LTR: [l, l, l]
  KWT: [kW, kW, kW]
  KWH: [kWh, kWh, kWh]
  MWH: [MWh, MWh, MWh]
  P1: ["%", "%", "%"]

# Labels for the values under `other`, by the name of their XML element. These are the rest of Factur-X EXTENDED; any
# other element is labelled with its name in English. A value with an empty label is clear from the label around it.
elements:
  ID: &none ["", "", ""]
  GlobalID: *none
  IssuerAssignedID: *none
  Name: *none
  Description: *none
  Content: *none
  URIID: *none
  CompleteNumber: *none
  PostalTradeAddress: *none
  PostcodeCode: *none
  LineOne: *none
  LineTwo: *none
  LineThree: *none
  CityName: *none
  CountryID: *none
  CountrySubDivisionName: *none
  PersonName: *none
  DepartmentName: *none
  URIUniversalCommunication: *none
  EmailURIUniversalCommunication: *none
  DeliveryTypeCode: *none
  RelevantTradeLocation: *none
  OccurrenceDateTime: *none
  CompleteDateTime: *none
  ClassName: *none
  ValueMeasure: *none
  UnitQuantity: *none
  AttachmentBinaryObject: [file, Datei, fichier]
  TypeCode: [type, Art, type]
  ReferenceTypeCode: [kind of reference, Referenzart, type de référence]
  ContentCode: [code, Code, code]
  RoleCode: [Role, Rolle, Rôle]
  LineID: [line, Position, ligne]
  LineStatusCode: [Status, Status, Statut]
  LanguageID: [Language, Sprache, Langue]
  IncludedNote: [Note, Hinweis, Note]
  FormattedIssueDateTime: &dated [dated, vom, du]
  IssueDateTime: *dated
  IssueDate: *dated
  ConversionRateDateTime: *dated
  StartDateTime: [from, von, du]
  EndDateTime: [to, bis, au]
  EffectiveSpecifiedPeriod: [Contractual due date, Vertragliche Fälligkeit, Échéance contractuelle]
  BillingSpecifiedPeriod: [Period, Zeitraum, Période]
  ActualDeliverySupplyChainEvent: [Delivery date, Lieferdatum, Livraison]
  ApplicableTradeDeliveryTerms: [Delivery terms, Lieferbedingungen, Conditions de livraison]
  RelatedSupplyChainConsignment: [Transport, Transport, Transport]
  SpecifiedLogisticsTransportMovement: *none
  ModeCode: [mode, Verkehrszweig, mode]
  InvoiceIssuerReference: [Supplier’s reference, Zeichen des Lieferanten, Référence du fournisseur]
  SellerOrderReferencedDocument: [Sales order, Auftrag, Ordre de vente]
  BuyerOrderReferencedDocument: [Purchase order, Bestellung, Commande]
  QuotationReferencedDocument: [Quotation, Angebot, Devis]
  ContractReferencedDocument: [Contract, Vertrag, Contrat]
  AdditionalReferencedDocument: [Document, Dokument, Document]
  UltimateCustomerOrderReferencedDocument: [End customer’s order, Bestellung des Endkunden, Commande du client final]
  DespatchAdviceReferencedDocument: [Despatch advice, Lieferavis, Avis d’expédition]
  ReceivingAdviceReferencedDocument: [Receiving advice, Wareneingang, Avis de réception]
  DeliveryNoteReferencedDocument: [Delivery note, Lieferschein, Bon de livraison]
  InvoiceReferencedDocument: &invoice-reference [Invoice, Rechnung, Facture]
  InvoiceSpecifiedReferencedDocument: *invoice-reference
  SpecifiedProcuringProject: [Project, Projekt, Projet]
  ReceivableSpecifiedTradeAccountingAccount: [Cost account, Kontierung, Imputation]
  TaxApplicableTradeCurrencyExchange: [Exchange rate, Wechselkurs, Taux de change]
  SourceCurrencyCode: [from, von, de]
  TargetCurrencyCode: [to, in, en]
  ConversionRate: *none
  SpecifiedAdvancePayment: [Advance payment, Vorauszahlung, Acompte]
  PaidAmount: *none
  FormattedReceivedDateTime: [received, erhalten am, reçu le]
  IncludedTradeTax: [Included tax, Enthaltene Steuer, Taxe incluse]
  ApplicableTradeTax: &tax [Tax, Steuer, Taxe]
  AppliedTradeTax: *tax
  CategoryTradeTax: *tax
  CalculatedAmount: [amount, Betrag, montant]
  BasisAmount: [base, Basis, base]
  CategoryCode: [category, Kategorie, catégorie]
  RateApplicablePercent: [rate in %, Satz in %, taux en %]
  ExemptionReason: *none
  ExemptionReasonCode: *none
  TaxPointDate: [tax point, Steuerdatum, exigibilité]
  DueDateTypeCode: [tax point code, Code des Steuerdatums, code d’exigibilité]
  LineTotalBasisAmount: [Sum of lines, Summe der Positionen, Total des lignes]
  AllowanceChargeBasisAmount: [Charges less allowances, Zu- und Abschläge, Frais moins remises]
  SpecifiedLogisticsServiceCharge: [Transport charge, Transportkosten, Frais de transport]
  SequenceNumeric: [Step, Rechenschritt, Étape]
  BasisQuantity: [Base quantity, Basismenge, Quantité de base]
  ChargeTotalAmount: [Total charges, Summe der Zuschläge, Total des frais]
  AllowanceTotalAmount: [Total allowances, Summe der Nachlässe, Total des remises]
  TotalAllowanceChargeAmount: [Charges and allowances, Zu- und Abschläge, Frais et remises]
  TaxTotalAmount: [Total VAT, Umsatzsteuer gesamt, Total TVA]
  GrandTotalAmount: [Total with VAT, Bruttobetrag, Total TTC]
  GrossPriceProductTradePrice: [List price, Listenpreis, Prix brut]
  NetPriceProductTradePrice: [Unit price, Einzelpreis, Prix unitaire]
  ChargeFreeQuantity: [Free of charge, Kostenlose Menge, Quantité gratuite]
  PackageQuantity: [Packages, Packstücke, Colis]
  PerPackageUnitQuantity: [Per package, Je Packstück, Par colis]
  SellerAssignedID: [Item no., Art.-Nr., Réf.]
  BuyerAssignedID: [Your item no., Ihre Art.-Nr., Votre réf.]
  IndustryAssignedID: [Industry item no., Branchen-Art.-Nr., Réf. sectorielle]
  ModelID: [Model no., Modell-Nr., N° de modèle]
  ModelName: [Model, Modell, Modèle]
  BrandName: [Brand, Marke, Marque]
  BatchID: [Batch, Charge, Lot]
  SupplierAssignedSerialID: [Serial no., Seriennummer, N° de série]
  IndividualTradeProductInstance: *none
  ApplicableProductCharacteristic: [Property, Merkmal, Caractéristique]
  DesignatedProductClassification: [Class, Klassifikation, Classification]
  IncludedReferencedProduct: [Contains, Enthält, Contient]
  ManufacturerTradeParty: [Manufacturer, Hersteller, Fabricant]
  ItemSellerTradeParty: [Sold by, Verkäufer, Vendu par]
  ShipToTradeParty: [Delivered to, Lieferanschrift, Adresse de livraison]
  UltimateShipToTradeParty: [Final recipient, Endempfänger, Destinataire final]
  PayeeTradeParty: [Payee, Zahlungsempfänger, Bénéficiaire]
  SpecifiedLegalOrganization: [Registered as, Eingetragen, Immatriculation]
  TradingBusinessName: *none
  SpecifiedTaxRegistration: [Tax no., Steuernummer, N° fiscal]
  DefinedTradeContact: [Contact, Kontakt, Contact]
  TelephoneUniversalCommunication: [Phone, Telefon, Tél.]
  FaxUniversalCommunication: [Fax, Fax, Fax]
  PayerPartyDebtorFinancialAccount: [Debited account, Belastetes Konto, Compte débité]
  AccountName: *none
  PayerSpecifiedDebtorFinancialInstitution: [Payer’s bank, Bank des Zahlers, Banque du payeur]
  PayeeSpecifiedCreditorFinancialInstitution: [Bank, Bank, Banque]
  BICID: [BIC, BIC, BIC]
