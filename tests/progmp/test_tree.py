from neatmp._progmp import parse

SOURCE = """\ufeff/* é */ SCHEDULER tree;
VAR x = (R2 + 1) * 3;
FOREACH (VAR s IN SUBFLOWS.FILTER(x => !x.LOSSY)) {
  IF (x > 1) { s.SET_USER2(x); } ELSE IF (TRUE) { s.PUSH(Q.POP()); } ELSE { RETURN; }
}
"""


def walk(node):
    yield node
    for child in node.children:
        yield from walk(child)


def outline(node):
    children = "".join(f" {outline(child)}" for child in node.children)
    return f"({node.text or node.kind}{children})" if children else node.text or node.kind


def test_shape():
    assert outline(parse(SOURCE)) == (
        "(tree (x (* (group (+ R2 1)) 3)) (s (FILTER SUBFLOWS (x (! (LOSSY x))))"
        " (block (if (> x 1) (block (USER2 s x)) TRUE (block (push s (POP Q))) (block return)))))"
    )


def test_places_count_characters():
    nodes = {node.kind: node for node in walk(parse(SOURCE))}
    written = {kind: SOURCE[node.start : node.end] for kind, node in nodes.items()}
    assert written["var"] == "VAR x = (R2 + 1) * 3;"
    assert written["push"] == "s.PUSH(Q.POP());"
    assert written["lambda"] == "x => !x.LOSSY"
    assert SOURCE[nodes["set_user"].text_start : nodes["set_user"].text_end] == "SET_USER2"
    assert [(nodes[kind].line, nodes[kind].column) for kind in ["program", "set_user"]] == [(1, 9), (4, 16)]
    assert [nodes[kind].value for kind in ["register", "set_user", "boolean"]] == [2, 2, 1]


def test_names_lead_to_their_declarations():
    nodes = {node.index: node for node in walk(parse(SOURCE))}
    uses = [(node.text, node.type, nodes[node.declaration].kind) for node in nodes.values() if node.kind == "variable"]
    loop, variable = ("s", "subflow", "foreach"), ("x", "integer", "var")
    assert uses == [("x", "subflow", "lambda"), variable, loop, variable, loop]
