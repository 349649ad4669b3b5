<?xml version="1.0" encoding="UTF-8"?>
<catalogue xml:lang="en" currency="EUR">
  <title>Ink and Paper</title>
  <subtitle>Trade catalogue, spring 2026</subtitle>
  <publisher>Example Ink &amp; Paper B.V.</publisher>
  <section>
    <title>Inks</title>
    <introduction>Made in small batches, and left to ripen for a month before they are bottled.</introduction>
    <product sku="INK-100">
      <name>Iron gall ink, blue-black</name>
      <description>Writes blue and turns black within a day. It resists water and light, and is fit for deeds and registers.</description>
      <image>bottle.svg</image>
      <price>14.50</price>
      <property name="Volume">100 ml</property>
      <property name="For">dip pens, fountain pens</property>
      <keyword>Archival supplies</keyword>
    </product>
    <product sku="INK-210">
      <name>Walnut ink</name>
      <description>A warm brown for drawing. It can be thinned with water and lifted again with a damp brush.</description>
      <image>bottle.svg</image>
      <price>9.90</price>
      <property name="Volume">50 ml</property>
    </product>
  </section>
  <section>
    <title>Papers</title>
    <product sku="PAP-120">
      <name>Laid paper</name>
      <description>Cotton rag, sized with gelatine so that a line stays sharp.</description>
      <image>sheets.svg</image>
      <price>31.90</price>
      <property name="Weight">120 g/m²</property>
      <property name="Pack">250 sheets of A4</property>
      <keyword>Archival supplies</keyword>
    </product>
  </section>
</catalogue>
