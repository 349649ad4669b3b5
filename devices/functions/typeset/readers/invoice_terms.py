"""Where the business terms of EN 16931 stand in its two syntaxes: name, UBL path, CII path.

A path names elements without their namespace, and may end in `@attribute`; `|` parts alternatives. A name that ends
in `:kind` is checked and formatted as that kind. A term with terms of its own is a group, which may repeat;
one of the kind `nested` repeats the group that it stands in.
"""

from typing import NamedTuple


class Term(NamedTuple):
    name: str
    ubl: str
    cii: str
    terms: tuple["Term", ...] = ()


def _address(ubl: str, cii: str = "PostalTradeAddress") -> tuple[Term, ...]:
    return (
        Term("street", f"{ubl}/StreetName", f"{cii}/LineOne"),
        Term("building", f"{ubl}/BuildingNumber", ""),
        Term("street-2", f"{ubl}/AdditionalStreetName|{ubl}/Postbox", f"{cii}/LineTwo"),
        Term("street-3", f"{ubl}/AddressLine/Line", f"{cii}/LineThree"),
        Term("postcode", f"{ubl}/PostalZone", f"{cii}/PostcodeCode"),
        Term("city", f"{ubl}/CityName", f"{cii}/CityName"),
        Term("state", f"{ubl}/CountrySubentity", f"{cii}/CountrySubDivisionName"),
        Term("country", f"{ubl}/Country/IdentificationCode", f"{cii}/CountryID"),
    )


def _period(cii: str) -> tuple[Term, ...]:
    return (
        Term("start:date", "InvoicePeriod/StartDate", f"{cii}/BillingSpecifiedPeriod/StartDateTime/DateTimeString"),
        Term("end:date", "InvoicePeriod/EndDate", f"{cii}/BillingSpecifiedPeriod/EndDateTime/DateTimeString"),
    )


_PARTY = (
    Term("name", "PartyLegalEntity/RegistrationName", "Name"),
    Term("trading-name", "PartyName/Name", "SpecifiedLegalOrganization/TradingBusinessName"),
    Term("id", "PartyIdentification/ID", "ID|GlobalID"),
    Term("register", "PartyLegalEntity/CompanyID", "SpecifiedLegalOrganization/ID"),
    Term("legal", "PartyLegalEntity/CompanyLegalForm", "Description"),
    Term("endpoint", "EndpointID", "URIUniversalCommunication/URIID"),
    Term("contact", "Contact/Name", "DefinedTradeContact/PersonName|DefinedTradeContact/DepartmentName"),
    Term("phone", "Contact/Telephone", "DefinedTradeContact/TelephoneUniversalCommunication/CompleteNumber"),
    Term("email", "Contact/ElectronicMail", "DefinedTradeContact/EmailURIUniversalCommunication/URIID"),
    Term(
        "tax-ids",
        "PartyTaxScheme",
        "SpecifiedTaxRegistration",
        (Term("id", "CompanyID", "ID"), Term("scheme", "TaxScheme/ID", "ID@schemeID")),
    ),
    *_address("PostalAddress"),
)

_ADJUSTMENT = (
    Term("charge:flag", "ChargeIndicator", "ChargeIndicator/Indicator"),
    Term("reason", "AllowanceChargeReason", "Reason"),
    Term("reason-code", "AllowanceChargeReasonCode", "ReasonCode"),
    Term("percent:number", "MultiplierFactorNumeric", "CalculationPercent"),
    Term("base:money", "BaseAmount", "BasisAmount"),
    Term("amount:money", "Amount", "ActualAmount"),
    Term("rate:number", "TaxCategory/Percent", "CategoryTradeTax/RateApplicablePercent"),
)

_PRODUCT, _PRICES = "SpecifiedTradeProduct", "SpecifiedLineTradeAgreement"
_NET, _GROSS = f"{_PRICES}/NetPriceProductTradePrice", f"{_PRICES}/GrossPriceProductTradePrice"
_BILLED, _SETTLED = "SpecifiedLineTradeDelivery/BilledQuantity", "SpecifiedLineTradeSettlement"
_LINE = (
    Term("id", "ID", "AssociatedDocumentLineDocument/LineID"),
    Term("note", "Note", "AssociatedDocumentLineDocument/IncludedNote/Content"),
    Term("name", "Item/Name", f"{_PRODUCT}/Name"),
    Term("description", "Item/Description", f"{_PRODUCT}/Description"),
    Term("item", "Item/SellersItemIdentification/ID", f"{_PRODUCT}/SellerAssignedID"),
    Term("buyer-item", "Item/BuyersItemIdentification/ID", f"{_PRODUCT}/BuyerAssignedID"),
    Term("standard-item", "Item/StandardItemIdentification/ID", f"{_PRODUCT}/GlobalID"),
    Term(
        "class",
        "Item/CommodityClassification/ItemClassificationCode",
        f"{_PRODUCT}/DesignatedProductClassification/ClassCode",
    ),
    Term("origin", "Item/OriginCountry/IdentificationCode", f"{_PRODUCT}/OriginTradeCountry/ID"),
    Term(
        "properties",
        "Item/AdditionalItemProperty",
        f"{_PRODUCT}/ApplicableProductCharacteristic",
        (Term("name", "Name", "Description"), Term("value", "Value", "Value")),
    ),
    Term("order-line", "OrderLineReference/LineID", f"{_PRICES}/BuyerOrderReferencedDocument/LineID"),
    Term("object", "DocumentReference/ID", f"{_SETTLED}/AdditionalReferencedDocument/IssuerAssignedID"),
    Term("account", "AccountingCost", f"{_SETTLED}/ReceivableSpecifiedTradeAccountingAccount/ID"),
    Term("quantity:number", "InvoicedQuantity|CreditedQuantity", _BILLED),
    Term("unit", "InvoicedQuantity@unitCode|CreditedQuantity@unitCode", f"{_BILLED}@unitCode"),
    Term("price:money", "Price/PriceAmount", f"{_NET}/ChargeAmount"),
    Term("per:number", "Price/BaseQuantity", f"{_NET}/BasisQuantity"),
    Term("list-price:money", "Price/AllowanceCharge/BaseAmount", f"{_GROSS}/ChargeAmount"),
    Term("price-discount:money", "Price/AllowanceCharge/Amount", f"{_GROSS}/AppliedTradeAllowanceCharge/ActualAmount"),
    Term("rate:number", "Item/ClassifiedTaxCategory/Percent", f"{_SETTLED}/ApplicableTradeTax/RateApplicablePercent"),
    Term("adjustments", "AllowanceCharge", f"{_SETTLED}/SpecifiedTradeAllowanceCharge", _ADJUSTMENT),
    Term(
        "amount:money",
        "LineExtensionAmount",
        f"{_SETTLED}/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount",
    ),
    *_period(_SETTLED),
    Term("parts:nested", "SubInvoiceLine", ""),
)

_TAX = (
    Term("base:money", "TaxableAmount", "BasisAmount"),
    Term("amount:money", "TaxAmount", "CalculatedAmount"),
    Term("category", "TaxCategory/ID", "CategoryCode"),
    Term("rate:number", "TaxCategory/Percent", "RateApplicablePercent"),
    Term("reason", "TaxCategory/TaxExemptionReason", "ExemptionReason"),
    Term("reason-code", "TaxCategory/TaxExemptionReasonCode", "ExemptionReasonCode"),
    Term("tax-date:date", "", "TaxPointDate/DateString"),
)

_CREDITOR = "PayeePartyCreditorFinancialAccount"
_PAYMENT = (
    Term("code", "PaymentMeansCode", "TypeCode"),
    Term("means", "PaymentMeansCode@name|InstructionNote", "Information"),
    Term("remittance", "PaymentID", ""),
    Term("due:date", "PaymentDueDate", ""),
    Term("iban", "PayeeFinancialAccount/ID", f"{_CREDITOR}/IBANID|{_CREDITOR}/ProprietaryID"),
    Term("holder", "PayeeFinancialAccount/Name", f"{_CREDITOR}/AccountName"),
    Term(
        "bic", "PayeeFinancialAccount/FinancialInstitutionBranch/ID", "PayeeSpecifiedCreditorFinancialInstitution/BICID"
    ),
    Term("card", "CardAccount/PrimaryAccountNumberID", "ApplicableTradeSettlementFinancialCard/ID"),
    Term("card-holder", "CardAccount/HolderName", "ApplicableTradeSettlementFinancialCard/CardholderName"),
    Term("mandate", "PaymentMandate/ID", ""),
    Term("debited", "PaymentMandate/PayerFinancialAccount/ID", "PayerPartyDebtorFinancialAccount/IBANID"),
)

_FILE = "Attachment/EmbeddedDocumentBinaryObject"
_ENCLOSURE = (
    Term("id", "ID", "IssuerAssignedID"),
    Term("code", "DocumentTypeCode", "TypeCode"),
    Term("description", "DocumentDescription", "Name"),
    Term("address", "Attachment/ExternalReference/URI", "URIID"),
    Term("file:base64", _FILE, "AttachmentBinaryObject"),
    Term("filename", f"{_FILE}@filename", "AttachmentBinaryObject@filename"),
    Term("media-type", f"{_FILE}@mimeCode", "AttachmentBinaryObject@mimeCode"),
)

_HEAD, _TRADE = "ExchangedDocument", "SupplyChainTradeTransaction"
_AGREED, _SHIPPED = f"{_TRADE}/ApplicableHeaderTradeAgreement", f"{_TRADE}/ApplicableHeaderTradeDelivery"
_DUE = f"{_TRADE}/ApplicableHeaderTradeSettlement"
_TERMS, _SUMS = f"{_DUE}/SpecifiedTradePaymentTerms", f"{_DUE}/SpecifiedTradeSettlementHeaderMonetarySummation"
INVOICE = (
    Term("profile", "CustomizationID", "ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter/ID"),
    Term("number", "ID", f"{_HEAD}/ID"),
    Term("type", "InvoiceTypeCode|CreditNoteTypeCode", f"{_HEAD}/TypeCode"),
    Term("date:date", "IssueDate", f"{_HEAD}/IssueDateTime/DateTimeString"),
    Term("due:date", "DueDate", f"{_TERMS}/DueDateDateTime/DateTimeString"),
    Term("tax-date:date", "TaxPointDate", ""),
    Term("note", "Note", f"{_HEAD}/IncludedNote/Content"),
    Term("currency", "DocumentCurrencyCode", f"{_DUE}/InvoiceCurrencyCode"),
    Term("buyer-reference", "BuyerReference", f"{_AGREED}/BuyerReference"),
    Term("order", "OrderReference/ID", f"{_AGREED}/BuyerOrderReferencedDocument/IssuerAssignedID"),
    Term("sales-order", "OrderReference/SalesOrderID", f"{_AGREED}/SellerOrderReferencedDocument/IssuerAssignedID"),
    Term("contract", "ContractDocumentReference/ID", f"{_AGREED}/ContractReferencedDocument/IssuerAssignedID"),
    Term("project", "ProjectReference/ID", f"{_AGREED}/SpecifiedProcuringProject/ID"),
    Term("tender", "OriginatorDocumentReference/ID", ""),
    Term("despatch", "DespatchDocumentReference/ID", f"{_SHIPPED}/DespatchAdviceReferencedDocument/IssuerAssignedID"),
    Term("receipt", "ReceiptDocumentReference/ID", f"{_SHIPPED}/ReceivingAdviceReferencedDocument/IssuerAssignedID"),
    Term("account", "AccountingCost", f"{_DUE}/ReceivableSpecifiedTradeAccountingAccount/ID"),
    Term(
        "preceding",
        "BillingReference/InvoiceDocumentReference",
        f"{_DUE}/InvoiceReferencedDocument",
        (Term("id", "ID", "IssuerAssignedID"), Term("date:date", "IssueDate", "FormattedIssueDateTime/DateTimeString")),
    ),
    Term("enclosures", "AdditionalDocumentReference", f"{_AGREED}/AdditionalReferencedDocument", _ENCLOSURE),
    Term("seller", "AccountingSupplierParty/Party", f"{_AGREED}/SellerTradeParty", _PARTY),
    Term("buyer", "AccountingCustomerParty/Party", f"{_AGREED}/BuyerTradeParty", _PARTY),
    Term("payee", "PayeeParty", f"{_DUE}/PayeeTradeParty", _PARTY),
    Term("representative", "TaxRepresentativeParty", f"{_AGREED}/SellerTaxRepresentativeTradeParty", _PARTY),
    Term(
        "ship-to",
        "Delivery",
        f"{_SHIPPED}/ShipToTradeParty",
        (
            Term("name", "DeliveryParty/PartyName/Name", "Name"),
            Term("id", "DeliveryLocation/ID", "ID|GlobalID"),
            Term("delivered:date", "ActualDeliveryDate", ""),
            *_address("DeliveryLocation/Address"),
        ),
    ),
    Term("delivered:date", "", f"{_SHIPPED}/ActualDeliverySupplyChainEvent/OccurrenceDateTime/DateTimeString"),
    *_period(_DUE),
    Term("lines", "InvoiceLine|CreditNoteLine", f"{_TRADE}/IncludedSupplyChainTradeLineItem", _LINE),
    Term("adjustments", "AllowanceCharge", f"{_DUE}/SpecifiedTradeAllowanceCharge", _ADJUSTMENT),
    Term(
        "freight",
        "",
        f"{_DUE}/SpecifiedLogisticsServiceCharge",
        (
            Term("reason", "", "Description"),
            Term("amount:money", "", "AppliedAmount"),
            Term("rate:number", "", "AppliedTradeTax/RateApplicablePercent"),
        ),
    ),
    Term("taxes", "TaxTotal/TaxSubtotal", f"{_DUE}/ApplicableTradeTax", _TAX),
    Term(
        "tax-totals",
        "TaxTotal/TaxAmount",
        f"{_SUMS}/TaxTotalAmount",
        (Term("amount:money", ".", "."), Term("currency", ".@currencyID", ".@currencyID")),
    ),
    Term("line-total:money", "LegalMonetaryTotal/LineExtensionAmount", f"{_SUMS}/LineTotalAmount"),
    Term("allowance-total:money", "LegalMonetaryTotal/AllowanceTotalAmount", f"{_SUMS}/AllowanceTotalAmount"),
    Term("charge-total:money", "LegalMonetaryTotal/ChargeTotalAmount", f"{_SUMS}/ChargeTotalAmount"),
    Term("net:money", "LegalMonetaryTotal/TaxExclusiveAmount", f"{_SUMS}/TaxBasisTotalAmount"),
    Term("gross:money", "LegalMonetaryTotal/TaxInclusiveAmount", f"{_SUMS}/GrandTotalAmount"),
    Term("prepaid:money", "LegalMonetaryTotal/PrepaidAmount", f"{_SUMS}/TotalPrepaidAmount"),
    Term("rounding:money", "LegalMonetaryTotal/PayableRoundingAmount", f"{_SUMS}/RoundingAmount"),
    Term("payable:money", "LegalMonetaryTotal/PayableAmount", f"{_SUMS}/DuePayableAmount"),
    Term(
        "third-party",
        "PrepaidPayment",
        "",
        (Term("id", "ID", ""), Term("reason", "InstructionID", ""), Term("amount:money", "PaidAmount", "")),
    ),
    Term("payments", "PaymentMeans", f"{_DUE}/SpecifiedTradeSettlementPaymentMeans", _PAYMENT),
    Term("terms", "PaymentTerms/Note", f"{_TERMS}/Description"),
    Term("remittance", "", f"{_DUE}/PaymentReference"),
    Term("mandate", "", f"{_TERMS}/DirectDebitMandateID"),
    Term("creditor", "", f"{_DUE}/CreditorReferenceID"),
)
