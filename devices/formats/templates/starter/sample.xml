<?xml version="1.0" encoding="UTF-8"?>
<delivery number="D-1042">
  <customer>Example City Archive</customer>
  <item><name>Iron gall ink, 100 ml</name><quantity>24</quantity></item>
  <item><name>Laid paper, 250 sheets</name><quantity>12</quantity></item>
</delivery>
