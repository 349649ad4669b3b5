<?xml version="1.0" encoding="UTF-8"?>
<letters>
  <!-- The fields beside the records apply to each of them. -->
  <sender>
    Example Ink &amp; Paper B.V.
    Papiermolen 12
    2312 AB Leiden
    +31 71 000 0000
    post@ink.example
  </sender>
  <subject>Your standing order {{order}}</subject>
  <salutation>Dear {{name}},</salutation>
  <body>
    <p>From 1 April we will deliver to {{city}} on Tuesdays instead of Fridays. Your standing order moves with the round, and there is nothing that you need to do.</p>
    <p>If Tuesdays do not suit you, call us and we will send your order by post at no charge. Your next delivery is shown below.</p>
  </body>
  <closing>Yours sincerely,</closing>
  <signature>Customer service</signature>
  <footer>Example Ink &amp; Paper B.V. · Register no. 12345678 · VAT ID NL000099998B57</footer>

  <letter>
    <company>Example City Archive</company>
    <name>Head of Purchasing</name>
    <street>Archiefstraat 4</street>
    <postcode>3511 CD</postcode>
    <city>Utrecht</city>
    <order>S-1042</order>
    <Goods>24 bottles of iron gall ink</Goods>
    <Delivery>Tuesday, 7 April</Delivery>
  </letter>
  <letter>
    <company>Example School of Lettering</company>
    <name>Studio Manager</name>
    <street>Pennenlaan 18</street>
    <postcode>2611 EF</postcode>
    <city>Delft</city>
    <order>S-2210</order>
    <Goods>6 packs of laid paper</Goods>
    <Delivery>Tuesday, 14 April</Delivery>
  </letter>
</letters>
