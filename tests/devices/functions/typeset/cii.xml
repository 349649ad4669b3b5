<?xml version="1.0" encoding="UTF-8"?>
<rsm:CrossIndustryInvoice xmlns:rsm="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100"
    xmlns="urn:un:unece:uncefact:data:standard:ReusableAggregateBusinessInformationEntity:100"
    xmlns:udt="urn:un:unece:uncefact:data:standard:UnqualifiedDataType:100">
  <rsm:ExchangedDocumentContext>
    <GuidelineSpecifiedDocumentContextParameter><ID>urn:cen.eu:en16931:2017</ID></GuidelineSpecifiedDocumentContextParameter>
  </rsm:ExchangedDocumentContext>
  <rsm:ExchangedDocument>
    <ID>R-77</ID><TypeCode>380</TypeCode>
    <IssueDateTime><udt:DateTimeString format="102">20260302</udt:DateTimeString></IssueDateTime>
    <IncludedNote><Content>Erster Hinweis</Content></IncludedNote>
    <IncludedNote><Content>Zweiter Hinweis</Content></IncludedNote>
  </rsm:ExchangedDocument>
  <rsm:SupplyChainTradeTransaction>
    <IncludedSupplyChainTradeLineItem>
      <AssociatedDocumentLineDocument><LineID>1</LineID></AssociatedDocumentLineDocument>
      <SpecifiedTradeProduct>
        <Name>Büttenpapier</Name>
        <ApplicableProductCharacteristic><Description>Farbe</Description><Value>Chamois</Value></ApplicableProductCharacteristic>
      </SpecifiedTradeProduct>
      <SpecifiedLineTradeAgreement>
        <NetPriceProductTradePrice><ChargeAmount>12.3456</ChargeAmount><BasisQuantity>100</BasisQuantity></NetPriceProductTradePrice>
      </SpecifiedLineTradeAgreement>
      <SpecifiedLineTradeDelivery><BilledQuantity unitCode="H87">10000</BilledQuantity></SpecifiedLineTradeDelivery>
      <SpecifiedLineTradeSettlement>
        <ApplicableTradeTax><TypeCode>VAT</TypeCode><CategoryCode>S</CategoryCode><RateApplicablePercent>19</RateApplicablePercent></ApplicableTradeTax>
        <SpecifiedTradeAllowanceCharge>
          <ChargeIndicator><udt:Indicator>false</udt:Indicator></ChargeIndicator><ActualAmount>34.56</ActualAmount><Reason>Treue</Reason>
        </SpecifiedTradeAllowanceCharge>
        <SpecifiedTradeSettlementLineMonetarySummation><LineTotalAmount>1200</LineTotalAmount></SpecifiedTradeSettlementLineMonetarySummation>
      </SpecifiedLineTradeSettlement>
    </IncludedSupplyChainTradeLineItem>
    <ApplicableHeaderTradeAgreement>
      <SellerTradeParty>
        <Name>Beispiel Papier GmbH</Name>
        <PostalTradeAddress><PostcodeCode>10115</PostcodeCode><CityName>Berlin</CityName><CountryID>DE</CountryID></PostalTradeAddress>
        <SpecifiedTaxRegistration><ID schemeID="VA">DE000000000</ID></SpecifiedTaxRegistration>
      </SellerTradeParty>
      <BuyerTradeParty>
        <Name>Beispielarchiv</Name>
        <PostalTradeAddress><PostcodeCode>1010</PostcodeCode><CityName>Wien</CityName><CountryID>AT</CountryID></PostalTradeAddress>
      </BuyerTradeParty>
      <AdditionalReferencedDocument>
        <IssuerAssignedID>A1</IssuerAssignedID><TypeCode>916</TypeCode>
        <AttachmentBinaryObject mimeCode="text/csv" filename="stunden.csv">YSxiCg==</AttachmentBinaryObject>
      </AdditionalReferencedDocument>
    </ApplicableHeaderTradeAgreement>
    <ApplicableHeaderTradeDelivery/>
    <ApplicableHeaderTradeSettlement>
      <InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
      <SpecifiedTradeSettlementPaymentMeans>
        <TypeCode>58</TypeCode>
        <PayeePartyCreditorFinancialAccount><IBANID>DE00123456780000000000</IBANID></PayeePartyCreditorFinancialAccount>
      </SpecifiedTradeSettlementPaymentMeans>
      <ApplicableTradeTax>
        <CalculatedAmount>228</CalculatedAmount><TypeCode>VAT</TypeCode><BasisAmount>1200</BasisAmount>
        <CategoryCode>S</CategoryCode><RateApplicablePercent>19.00</RateApplicablePercent>
      </ApplicableTradeTax>
      <SpecifiedTradePaymentTerms><Description>#SKONTO#TAGE=7#PROZENT=2.00#
</Description></SpecifiedTradePaymentTerms>
      <SpecifiedTradeSettlementHeaderMonetarySummation>
        <LineTotalAmount>1200</LineTotalAmount><TaxBasisTotalAmount>1200</TaxBasisTotalAmount>
        <TaxTotalAmount currencyID="EUR">228</TaxTotalAmount><GrandTotalAmount>1428</GrandTotalAmount>
        <TotalPrepaidAmount>400</TotalPrepaidAmount><DuePayableAmount>1028</DuePayableAmount>
      </SpecifiedTradeSettlementHeaderMonetarySummation>
    </ApplicableHeaderTradeSettlement>
  </rsm:SupplyChainTradeTransaction>
</rsm:CrossIndustryInvoice>
