// This typesets a report as one page to sign and an appendix. report/pdf.py gives the inputs.
#let report = json(bytes(sys.inputs.content))
#let (blue, grey, orange) = (rgb("#005a8c"), rgb("#4a5560"), rgb("#a34700"))
#let tones = (bad: orange, good: rgb("#006b4e"), open: black)

#set document(title: report.title, date: none)
#set text(font: json(bytes(sys.inputs.fonts)), size: 8.5pt, lang: "en", hyphenate: false)
#set par(spacing: 0.9em, leading: 0.55em)
#set page(paper: "a4", margin: (x: 17mm, top: 16mm, bottom: 19mm), footer: context {
  set text(7pt, grey)
  grid(columns: (1fr, auto), gutter: 1em, report.footer, [Page #counter(page).display("1 of 1", both: true)])
})
#show heading: set text(blue)
// A long name with nowhere to break would run out of its cell.
#show regex("[A-Za-z0-9_]{28,}"): word => word.text.clusters().map(box).join()
#show regex("--[a-z-]+"): box

#let small(words) = text(0.88em, grey, words)

#let cell(words, tone: none) = {
  let (first, ..rest) = words.split("\n")
  if tone == none { first } else { text(tones.at(tone), weight: "bold", first) }
  if rest != () { linebreak(); small(rest.join(" ")) }
}

#let table-of(item) = block(breakable: item.rows.len() > 8, above: 1.3em, below: 1.3em, {
  let count = item.header.len()
  block(sticky: true, below: 0.6em, small(item.caption))
  set text(if count > 6 { 0.8em } else { 0.9em })
  set table.cell(breakable: false)
  table(
    columns: count,
    inset: (x: 0.6em, y: 0.45em),
    stroke: (x, y) => (bottom: if y == 0 { 0.6pt } else { 0.3pt + luma(200) }),
    table.header(..item.header.map(words => strong(cell(words)))),
    ..item.rows.flatten().zip(item.tones).map(((words, tone)) => cell(words, tone: tone)),
  )
})

#let picture(item, ..size) = image(bytes(item.svg), format: "svg", fit: "contain", ..size)

#let show-block(item) = if "text" in item { par(item.text) } else if "rows" in item { table-of(item) } else {
  block(breakable: false, {
    picture(item, width: if item.inches > 6 { 100% } else { item.inches * 17mm })
    small(item.caption)
  })
}

// Two narrow plots in a row stand side by side.
#let show-blocks(items) = {
  let narrow(item) = item.at("inches", default: 99) <= 6
  while items != () {
    if items.len() > 1 and items.slice(0, 2).all(narrow) {
      grid(columns: (1fr, 1fr), gutter: 4mm, ..items.slice(0, 2).map(item => block(breakable: false, {
        picture(item, width: 100%)
        small(item.caption)
      })))
      items = items.slice(2)
    } else {
      show-block(items.remove(0))
    }
  }
}

#let notice(words) = block(
  width: 100%, fill: rgb("#fdf3ec"), stroke: (left: 2.5pt + orange), inset: 0.6em, spacing: 0.5em, words,
)

#let summary = {
  block(below: 0.9em, text(1.7em, weight: "bold", report.title))
  report.details.map(((name, value)) => box[#text(grey, name + ":") #value]).join([#h(1.2em) ])
  line(length: 100%, stroke: 1pt + blue)
  let spelled = "A character that no font could show is given as its Unicode number, in square brackets."
  (report.warnings + (spelled,) * int(json(bytes(sys.inputs.missing)))).map(notice).join()
  for answer in report.answers {
    block(above: 1.1em, below: 0.6em, text(1.15em, blue, weight: "bold", answer.question))
    for (lead, words) in answer.lines { block(spacing: 0.85em, if lead == "" { words } else [#strong(lead) #words]) }
  }
}

#let signature = block(breakable: false, {
  set text(7.5pt)
  report.statement
  v(9mm)
  grid(columns: (2fr, 2fr, 1fr), gutter: 6mm, ..("Name", "Signature", "Date").map(name => {
    block(width: 100%, stroke: (top: 0.5pt), inset: (top: 0.5em), name)
  }))
})

// A narrow table stands beside the picture.
#let evidence(items, tallest) = {
  let shown = items.map(item => if "svg" not in item { show-block(item) } else {
    block(breakable: false, {
      layout(room => picture(item, height: calc.min(tallest, measure(picture(item), width: room.width).height)))
      small(item.caption)
    })
  })
  let beside = items.len() == 2 and items.first().at("header", default: ()).len() <= 3
  block(above: 1.4em, if beside { grid(columns: (1fr, 1fr), gutter: 5mm, ..shown) } else { shown.join() })
}

#let displaced = state("displaced", ())

// Choose the largest type at which the summary fits on one page. If no size fits, move the plot
// and then the table to the appendix.
#layout(room => {
  let height(body) = measure(body, width: room.width).height
  let free = room.height - height(signature) - 6mm
  let first-page(size, kept) = block(text(size, {
    summary
    evidence(report.opening.slice(0, kept), size / 9pt * 80mm)
    for note in report.notes { text(0.85em, notice(note)) }
  }))
  let choices = range(report.opening.len(), -1, step: -1)
    .map(kept => (10pt, 9.5pt, 9pt, 8.5pt, 8pt, 7.5pt, 7pt).map(size => (size, kept)))
    .join()
  let fitting = choices.find(choice => height(first-page(..choice)) <= free)
  if fitting == none {
    first-page(8pt, report.opening.len())
    signature
  } else {
    first-page(..fitting)
    place(top, dy: room.height - height(signature), signature)
    displaced.update(report.opening.slice(fitting.last()))
  }
})

#pagebreak()
= Appendix
#context show-blocks(displaced.get())
#if report.findings != () [
  == Findings
  #enum(spacing: 0.8em, tight: false, ..report.findings)
]
#for section in report.sections {
  heading(level: 2, section.title)
  show-blocks(section.blocks)
}
