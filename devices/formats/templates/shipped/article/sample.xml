<?xml version="1.0" encoding="UTF-8"?>
<article xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:mml="http://www.w3.org/1998/Math/MathML" xml:lang="en">
  <front>
    <journal-meta>
      <journal-title-group><journal-title>Journal of Examples</journal-title></journal-title-group>
    </journal-meta>
    <article-meta>
      <article-categories><subj-group><subject>Sample article</subject></subj-group></article-categories>
      <title-group><article-title>How iron gall ink darkens on paper and parchment</article-title></title-group>
      <contrib-group>
        <contrib contrib-type="author">
          <name><surname>Author</surname><given-names>First</given-names></name>
          <xref ref-type="aff" rid="a1"/><xref ref-type="corresp" rid="c1">*</xref>
        </contrib>
        <contrib contrib-type="author">
          <name><surname>Author</surname><given-names>Second</given-names></name><xref ref-type="aff" rid="a2"/>
        </contrib>
        <aff id="a1"><institution>Example Institute of Conservation</institution><country>Netherlands</country></aff>
        <aff id="a2"><institution>Example City Archive</institution><country>Netherlands</country></aff>
      </contrib-group>
      <author-notes><corresp id="c1"><label>*</label><email>first@institute.example</email></corresp></author-notes>
      <pub-date><day>2</day><month>3</month><year>2026</year></pub-date>
      <volume>12</volume><issue>3</issue><fpage>41</fpage><lpage>42</lpage>
      <history><date date-type="received"><day>5</day><month>1</month><year>2026</year></date></history>
      <abstract>
        <p>Iron gall ink is pale when it leaves the pen and turns black in the air. This sample, whose figures are
          invented, follows that change in order to show each part of an article as the template sets it.</p>
      </abstract>
      <kwd-group><kwd>ink</kwd><kwd>oxidation</kwd><kwd>conservation</kwd></kwd-group>
    </article-meta>
  </front>
  <body>
    <sec id="s1">
      <label>1</label><title>Introduction</title>
      <p>The ink is made from the galls of oaks such as <italic>Quercus infectoria</italic>, from iron sulphate
        (FeSO<sub>4</sub>) and from gum <xref ref-type="bibr" rid="r1"/>. Its colour forms in the fibres of the page,
        which is why it cannot be washed out.<fn><p>It can be scraped off parchment.</p></fn></p>
      <p>Three things decide how soon a line is legible:</p>
      <list list-type="order">
        <list-item><p>the ratio of iron to tannin,</p></list-item>
        <list-item><p>the humidity of the room, and</p></list-item>
        <list-item><p>how readily the page absorbs water.</p></list-item>
      </list>
    </sec>
    <sec id="s2">
      <label>2</label><title>Results</title>
      <p>Darkness <inline-formula><mml:math><mml:mi>D</mml:mi></mml:math></inline-formula> follows
        equation <xref ref-type="disp-formula" rid="e1"/>, as <xref ref-type="fig" rid="f1"/> and
        <xref ref-type="table" rid="t1"/> show.</p>
      <disp-formula id="e1">
        <label>(1)</label>
        <mml:math>
          <mml:mi>D</mml:mi><mml:mo>=</mml:mo>
          <mml:mfrac><mml:mn>1</mml:mn><mml:msqrt><mml:mi>n</mml:mi></mml:msqrt></mml:mfrac>
          <mml:munderover>
            <mml:mo>∑</mml:mo>
            <mml:mrow><mml:mi>i</mml:mi><mml:mo>=</mml:mo><mml:mn>1</mml:mn></mml:mrow><mml:mi>n</mml:mi>
          </mml:munderover>
          <mml:mfenced><mml:mrow>
            <mml:mn>1</mml:mn><mml:mo>-</mml:mo>
            <mml:msup><mml:mi>e</mml:mi><mml:mrow><mml:mo>-</mml:mo><mml:mi>k</mml:mi><mml:mi>t</mml:mi></mml:mrow></mml:msup>
          </mml:mrow></mml:mfenced>
        </mml:math>
      </disp-formula>
      <fig id="f1">
        <label>Figure 1.</label>
        <caption><title>Darkening over two days.</title><p>Paper takes up the ink sooner.</p></caption>
        <alt-text>Two curves that rise and level off.</alt-text>
        <graphic xlink:href="darkening.svg"/>
      </fig>
      <table-wrap id="t1">
        <label>Table 1.</label>
        <caption><title>Hours until a line is black.</title></caption>
        <table>
          <thead>
            <tr><th rowspan="2">Support</th><th colspan="2" align="center">Humidity</th></tr>
            <tr><th align="right">40%</th><th align="right">70%</th></tr>
          </thead>
          <tbody>
            <tr><td>Rag paper</td><td align="right">18</td><td align="right">11</td></tr>
            <tr><td>Parchment<xref ref-type="table-fn" rid="n1">a</xref></td><td align="right">41</td><td align="right">26</td></tr>
          </tbody>
        </table>
        <table-wrap-foot><fn id="n1"><label>a</label><p>Flesh side.</p></fn></table-wrap-foot>
      </table-wrap>
    </sec>
  </body>
  <back>
    <ref-list>
      <ref id="r1">
        <element-citation publication-type="journal">
          <person-group><name><surname>Author</surname><given-names>A</given-names></name><etal/></person-group>
          <article-title>An invented study of old recipes</article-title><source>Journal of Examples</source>
          <year>2020</year><volume>6</volume><fpage>1</fpage><lpage>19</lpage>
        </element-citation>
      </ref>
    </ref-list>
  </back>
</article>
