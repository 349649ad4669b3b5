"""The business terms of EN 16931, each with its name, its path in UBL and its path in CII.

A path names elements without their namespace, and may end in `@attribute`; `|` separates alternatives. A name that
ends in `:kind` is checked and formatted as that kind. A term with terms of its own is a group, which may repeat; one
of the kind `nested` repeats the group that contains it.

An element that no term names is not lost: `collector` lists it under `other`. Only the kind `unprinted` is left out.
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
        Term("start:date", "InvoicePeriod/StartDate", f"{cii}/BillingSpecifiedPeriod/StartDateTime"),
        Term("end:date", "InvoicePeriod/EndDate", f"{cii}/BillingSpecifiedPeriod/EndDateTime"),
    )


_CONTACT = "DefinedTradeContact"
_PARTY = (
    Term("name", "PartyLegalEntity/RegistrationName", "Name"),
    Term("trading-name", "PartyName/Name", "SpecifiedLegalOrganization/TradingBusinessName"),
    Term("id:id", "PartyIdentification/ID", "ID|GlobalID"),
    Term("register:id", "PartyLegalEntity/CompanyID", "SpecifiedLegalOrganization/ID"),
    Term("legal", "PartyLegalEntity/CompanyLegalForm", "Description"),
    Term("endpoint:id", "EndpointID", "URIUniversalCommunication/URIID"),
    Term("contact", "Contact/Name", f"{_CONTACT}/PersonName|{_CONTACT}/DepartmentName"),
    Term("phone", "Contact/Telephone", f"{_CONTACT}/TelephoneUniversalCommunication/CompleteNumber"),
    Term("email", "Contact/ElectronicMail", f"{_CONTACT}/EmailURIUniversalCommunication/URIID"),
    Term(
        "tax-ids",
        "PartyTaxScheme",
        "SpecifiedTaxRegistration",
        (Term("id", "CompanyID", "ID"), Term("scheme", "TaxScheme/ID", "ID@schemeID")),
    ),
    *_address("PostalAddress"),
)
# UBL describes a delivery, and CII the party that receives it.
_SHIP_TO = (
    Term("name", "DeliveryParty/PartyName/Name", ""),
    Term("id:id", "DeliveryLocation/ID", ""),
    Term("delivered:date", "ActualDeliveryDate", ""),
    *_address("DeliveryLocation/Address"),
    *(term._replace(ubl="") for term in _PARTY),
)

_ADJUSTMENT = (
    Term("charge:flag", "ChargeIndicator", "ChargeIndicator"),
    Term("reason", "AllowanceChargeReason", "Reason"),
    Term("reason-code", "AllowanceChargeReasonCode", "ReasonCode"),
    Term("percent:number", "MultiplierFactorNumeric", "CalculationPercent"),
    Term("base:money", "BaseAmount", "BasisAmount"),
    Term("amount:money", "Amount", "ActualAmount"),
    Term("rate:number", "TaxCategory/Percent", "CategoryTradeTax/RateApplicablePercent"),
    Term("category", "TaxCategory/ID", "CategoryTradeTax/CategoryCode"),
)

_PRODUCT, _PRICES = "SpecifiedTradeProduct", "SpecifiedLineTradeAgreement"
_NET, _GROSS = f"{_PRICES}/NetPriceProductTradePrice", f"{_PRICES}/GrossPriceProductTradePrice"
_BILLED, _SETTLED = "SpecifiedLineTradeDelivery/BilledQuantity", "SpecifiedLineTradeSettlement"
_LINE = (
    Term("id", "ID", "AssociatedDocumentLineDocument/LineID"),
    Term("parent", "", "AssociatedDocumentLineDocument/ParentLineID"),
    Term("status", "", "AssociatedDocumentLineDocument/LineStatusReasonCode"),
    Term("note", "Note", "AssociatedDocumentLineDocument/IncludedNote/Content"),
    Term("subject:unprinted", "", "AssociatedDocumentLineDocument/IncludedNote/SubjectCode"),
    Term("name", "Item/Name", f"{_PRODUCT}/Name"),
    Term("description", "Item/Description", f"{_PRODUCT}/Description"),
    Term("item", "Item/SellersItemIdentification/ID", f"{_PRODUCT}/SellerAssignedID"),
    Term("buyer-item", "Item/BuyersItemIdentification/ID", f"{_PRODUCT}/BuyerAssignedID"),
    Term("standard-item:id", "Item/StandardItemIdentification/ID", f"{_PRODUCT}/GlobalID"),
    Term(
        "class:id",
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
    Term("order", "OrderLineReference/OrderReference/ID", f"{_PRICES}/BuyerOrderReferencedDocument/IssuerAssignedID"),
    Term("order-line", "OrderLineReference/LineID", f"{_PRICES}/BuyerOrderReferencedDocument/LineID"),
    Term("object:id", "DocumentReference/ID", f"{_SETTLED}/AdditionalReferencedDocument/IssuerAssignedID"),
    Term("account", "AccountingCost", f"{_SETTLED}/ReceivableSpecifiedTradeAccountingAccount/ID"),
    Term("quantity:number", "InvoicedQuantity|CreditedQuantity", _BILLED),
    Term("unit", "InvoicedQuantity@unitCode|CreditedQuantity@unitCode", f"{_BILLED}@unitCode"),
    Term("price:money", "Price/PriceAmount", f"{_NET}/ChargeAmount"),
    Term("per:number", "Price/BaseQuantity", f"{_NET}/BasisQuantity"),
    Term("per-unit", "Price/BaseQuantity@unitCode", f"{_NET}/BasisQuantity@unitCode"),
    Term("list-price:money", "", f"{_GROSS}/ChargeAmount"),
    Term("list-per:number", "", f"{_GROSS}/BasisQuantity"),
    Term("list-per-unit", "", f"{_GROSS}/BasisQuantity@unitCode"),
    Term("price-adjustments", "Price/AllowanceCharge", f"{_GROSS}/AppliedTradeAllowanceCharge", _ADJUSTMENT),
    Term("category", "Item/ClassifiedTaxCategory/ID", f"{_SETTLED}/ApplicableTradeTax/CategoryCode"),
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
    Term("scheme", "TaxCategory/TaxScheme/ID", "TypeCode"),
    Term("category", "TaxCategory/ID", "CategoryCode"),
    Term("rate:number", "TaxCategory/Percent", "RateApplicablePercent"),
    Term("reason", "TaxCategory/TaxExemptionReason", "ExemptionReason"),
    Term("reason-code", "TaxCategory/TaxExemptionReasonCode", "ExemptionReasonCode"),
    Term("tax-date:date", "", "TaxPointDate"),
    Term("tax-date-code", "", "DueDateTypeCode"),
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

_DISCOUNT = (
    Term("percent:number", "", "CalculationPercent"),
    Term("base:money", "", "BasisAmount"),
    Term("amount:money", "", "ActualDiscountAmount|ActualPenaltyAmount"),
    Term("days:number", "", "BasisPeriodMeasure"),
    Term("unit", "", "BasisPeriodMeasure@unitCode"),
    Term("from:date", "", "BasisDateTime"),
)
_PAYMENT_TERMS = (
    Term("text", "Note", "Description"),
    Term("due:date", "PaymentDueDate|InstallmentDueDate", "DueDateDateTime"),
    Term("amount:money", "Amount", "PartialPaymentAmount"),
    Term("percent:number", "PaymentPercent", ""),
    Term("mandate", "", "DirectDebitMandateID"),
    Term("discounts", "", "ApplicableTradePaymentDiscountTerms", _DISCOUNT),
    Term("penalties", "", "ApplicableTradePaymentPenaltyTerms", _DISCOUNT),
    # UBL has no enclosing element for a discount or a penalty, so `payment` groups these terms.
    Term("skonto-percent:number", "SettlementDiscountPercent", ""),
    Term("skonto-amount:money", "SettlementDiscountAmount", ""),
    Term("skonto-days:number", "SettlementPeriod/DurationMeasure", ""),
    Term("skonto-unit", "SettlementPeriod/DurationMeasure@unitCode", ""),
    Term("skonto-from:date", "SettlementPeriod/StartDate", ""),
    Term("skonto-until:date", "SettlementPeriod/EndDate", ""),
    Term("verzug-percent:number", "PenaltySurchargePercent", ""),
    Term("verzug-amount:money", "PenaltyAmount", ""),
    Term("verzug-from:date", "PenaltyPeriod/StartDate", ""),
)

_FILE = "Attachment/EmbeddedDocumentBinaryObject"
_ENCLOSURE = (
    Term("id:id", "ID", "IssuerAssignedID"),
    Term("code", "DocumentTypeCode", "TypeCode"),
    Term("description", "DocumentDescription", "Name"),
    Term("address", "Attachment/ExternalReference/URI", "URIID"),
    Term("file:unprinted", _FILE, "AttachmentBinaryObject"),
    Term("filename", f"{_FILE}@filename", "AttachmentBinaryObject@filename"),
    Term("media-type", f"{_FILE}@mimeCode", "AttachmentBinaryObject@mimeCode"),
)

_HEAD, _TRADE = "ExchangedDocument", "SupplyChainTradeTransaction"
_AGREED, _SHIPPED = f"{_TRADE}/ApplicableHeaderTradeAgreement", f"{_TRADE}/ApplicableHeaderTradeDelivery"
_DUE = f"{_TRADE}/ApplicableHeaderTradeSettlement"
_SUMS = f"{_DUE}/SpecifiedTradeSettlementHeaderMonetarySummation"

PARTIES = (
    Term("seller", "AccountingSupplierParty/Party", f"{_AGREED}/SellerTradeParty", _PARTY),
    Term("buyer", "AccountingCustomerParty/Party", f"{_AGREED}/BuyerTradeParty", _PARTY),
    Term("ship-to", "Delivery", f"{_SHIPPED}/ShipToTradeParty", _SHIP_TO),
    Term("payee", "PayeeParty", f"{_DUE}/PayeeTradeParty", _PARTY),
    Term("representative", "TaxRepresentativeParty", f"{_AGREED}/SellerTaxRepresentativeTradeParty", _PARTY),
    Term("invoicer", "", f"{_DUE}/InvoicerTradeParty", _PARTY),
    Term("invoicee", "", f"{_DUE}/InvoiceeTradeParty", _PARTY),
    Term("payer", "", f"{_DUE}/PayerTradeParty", _PARTY),
    Term("ship-from", "", f"{_SHIPPED}/ShipFromTradeParty", _PARTY),
    Term("final-recipient", "", f"{_SHIPPED}/UltimateShipToTradeParty", _PARTY),
    Term("end-user", "", f"{_AGREED}/ProductEndUserTradeParty", _PARTY),
    Term("seller-agent", "", f"{_AGREED}/SalesAgentTradeParty", _PARTY),
    Term("buyer-agent", "", f"{_AGREED}/BuyerAgentTradeParty", _PARTY),
    Term("buyer-representative", "", f"{_AGREED}/BuyerTaxRepresentativeTradeParty", _PARTY),
)

INVOICE = (
    Term("profile", "CustomizationID", "ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter/ID"),
    Term("process", "ProfileID", "ExchangedDocumentContext/BusinessProcessSpecifiedDocumentContextParameter/ID"),
    Term("version:unprinted", "UBLVersionID", ""),
    Term("test:flag", "", "ExchangedDocumentContext/TestIndicator"),
    Term("copy:flag", "CopyIndicator", f"{_HEAD}/CopyIndicator"),
    Term("name", "InvoiceTypeCode@name|CreditNoteTypeCode@name", f"{_HEAD}/Name"),
    Term("number", "ID", f"{_HEAD}/ID"),
    Term("type", "InvoiceTypeCode|CreditNoteTypeCode", f"{_HEAD}/TypeCode"),
    Term("date:date", "IssueDate", f"{_HEAD}/IssueDateTime"),
    Term("due:date", "DueDate", ""),
    Term("tax-date:date", "TaxPointDate", ""),
    Term("tax-date-code", "InvoicePeriod/DescriptionCode", ""),
    Term("note", "Note", f"{_HEAD}/IncludedNote/Content"),
    Term("subject:unprinted", "", f"{_HEAD}/IncludedNote/SubjectCode"),
    Term("currency", "DocumentCurrencyCode", f"{_DUE}/InvoiceCurrencyCode"),
    Term("tax-currency", "TaxCurrencyCode", f"{_DUE}/TaxCurrencyCode"),
    Term("buyer-reference", "BuyerReference", f"{_AGREED}/BuyerReference"),
    Term("order", "OrderReference/ID", f"{_AGREED}/BuyerOrderReferencedDocument/IssuerAssignedID"),
    Term("sales-order", "OrderReference/SalesOrderID", f"{_AGREED}/SellerOrderReferencedDocument/IssuerAssignedID"),
    Term("quotation", "", f"{_AGREED}/QuotationReferencedDocument/IssuerAssignedID"),
    Term("contract", "ContractDocumentReference/ID", f"{_AGREED}/ContractReferencedDocument/IssuerAssignedID"),
    Term("project", "ProjectReference/ID", f"{_AGREED}/SpecifiedProcuringProject/ID"),
    Term("tender", "OriginatorDocumentReference/ID", ""),
    Term("despatch", "DespatchDocumentReference/ID", f"{_SHIPPED}/DespatchAdviceReferencedDocument/IssuerAssignedID"),
    Term("delivery-note", "", f"{_SHIPPED}/DeliveryNoteReferencedDocument/IssuerAssignedID"),
    Term("receipt", "ReceiptDocumentReference/ID", f"{_SHIPPED}/ReceivingAdviceReferencedDocument/IssuerAssignedID"),
    Term("account", "AccountingCost", f"{_DUE}/ReceivableSpecifiedTradeAccountingAccount/ID"),
    Term(
        "preceding",
        "BillingReference/InvoiceDocumentReference",
        f"{_DUE}/InvoiceReferencedDocument",
        (Term("id", "ID", "IssuerAssignedID"), Term("date:date", "IssueDate", "FormattedIssueDateTime")),
    ),
    Term("enclosures", "AdditionalDocumentReference", f"{_AGREED}/AdditionalReferencedDocument", _ENCLOSURE),
    *PARTIES,
    Term("delivered:date", "", f"{_SHIPPED}/ActualDeliverySupplyChainEvent/OccurrenceDateTime"),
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
            Term("category", "", "AppliedTradeTax/CategoryCode"),
        ),
    ),
    Term("taxes", "TaxTotal/TaxSubtotal", f"{_DUE}/ApplicableTradeTax", _TAX),
    Term(
        "tax-totals",
        "TaxTotal/TaxAmount",
        f"{_SUMS}/TaxTotalAmount",
        (Term("amount:amount", ".", "."), Term("currency", ".@currencyID", ".@currencyID")),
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
        f"{_DUE}/SpecifiedFinancialAdjustment",
        (
            Term("id", "ID", ""),
            Term("reason", "InstructionID", "Reason"),
            Term("amount:money", "PaidAmount", "ActualAmount"),
        ),
    ),
    Term("payments", "PaymentMeans", f"{_DUE}/SpecifiedTradeSettlementPaymentMeans", _PAYMENT),
    Term("payment-terms", "PaymentTerms", f"{_DUE}/SpecifiedTradePaymentTerms", _PAYMENT_TERMS),
    Term("remittance", "", f"{_DUE}/PaymentReference"),
    Term("creditor", "", f"{_DUE}/CreditorReferenceID"),
)

ZUGFERD_1 = {
    "ExchangedDocumentContext": "SpecifiedExchangedDocumentContext",
    "ExchangedDocument": "HeaderExchangedDocument",
    "SupplyChainTradeTransaction": "SpecifiedSupplyChainTradeTransaction",
    "ApplicableHeaderTradeAgreement": "ApplicableSupplyChainTradeAgreement",
    "ApplicableHeaderTradeDelivery": "ApplicableSupplyChainTradeDelivery",
    "ApplicableHeaderTradeSettlement": "ApplicableSupplyChainTradeSettlement",
    "SpecifiedLineTradeAgreement": "SpecifiedSupplyChainTradeAgreement",
    "SpecifiedLineTradeDelivery": "SpecifiedSupplyChainTradeDelivery",
    "SpecifiedLineTradeSettlement": "SpecifiedSupplyChainTradeSettlement",
    "SpecifiedTradeSettlementHeaderMonetarySummation": "SpecifiedTradeSettlementMonetarySummation",
    "SpecifiedTradeSettlementLineMonetarySummation": "SpecifiedTradeSettlementMonetarySummation",
    "RateApplicablePercent": "ApplicablePercent",
    "IssuerAssignedID": "ID",
    "FormattedIssueDateTime": "IssueDateTime",
}
"""ZUGFeRD 1 is an older CII. These are its names for the elements that were later renamed."""
