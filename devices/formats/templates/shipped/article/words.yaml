en:
  abstract: Abstract
  keywords: Keywords
  ack: Acknowledgements
  ref-list: References
  information: Article information
  missing: Image not supplied
  comma: ", "
  colon: ": "
  semicolon: "; "
de:
  abstract: Zusammenfassung
  keywords: Schlagwörter
  ack: Danksagung
  ref-list: Literatur
  information: Angaben zum Artikel
  missing: Bild nicht mitgeliefert
zh:
  abstract: 摘要
  keywords: 关键词
  ack: 致谢
  ref-list: 参考文献
  information: 文章信息
  missing: 未提供图片
  comma: ，
  colon: ：
  semicolon: ；
zh-Hant:
  abstract: 摘要
  keywords: 關鍵詞
  ack: 致謝
  ref-list: 參考文獻
  information: 文章資訊
  missing: 未提供圖片
  comma: ，
  colon: ：
  semicolon: ；

# Labels for the front matter whose JATS name would mean nothing to a reader.
names:
  article-id: Article ID
  journal-id: Journal ID
  issn: ISSN
  pub-date: Published
  permissions: Copyright
  funding-group: Funding
  custom-meta-group: Notes
  related-object: Related
  rev-recd: Revised
  author: Authors
