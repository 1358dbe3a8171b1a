package vault

// automaton finds any of many texts in one pass, after Aho and Corasick. A stream
// also needs to know how much of its end may yet become a match, which is why
// this is not a library's.
type automaton struct {
	// first holds the children of the root, which is nodes[0].
	first   [256]int32
	nodes   []node
	longest int
}

type node struct {
	child, sibling int32
	// fallback is the node of the longest proper suffix that has one.
	fallback int32
	// match is the length of the longest text that ends here, or 0, and label is its label.
	match, label int32
	// open is the length of the longest suffix that more bytes could make a match.
	open int32
	edge byte
}

func newAutomaton() *automaton { return &automaton{nodes: make([]node, 1)} }

func (a *automaton) child(parent int32, edge byte) int32 {
	if parent == 0 {
		return a.first[edge]
	}
	at := a.nodes[parent].child
	for at != 0 && a.nodes[at].edge != edge {
		at = a.nodes[at].sibling
	}
	return at
}

func (a *automaton) add(text string, label int) {
	var at int32
	for depth, edge := range []byte(text) {
		next := a.child(at, edge)
		if next == 0 {
			next = int32(len(a.nodes))
			a.nodes = append(a.nodes, node{edge: edge, sibling: a.nodes[at].child})
			a.nodes[at].child, a.nodes[at].open = next, int32(depth)
			if at == 0 {
				a.first[edge] = next
			}
		}
		at = next
	}
	if a.nodes[at].match == 0 {
		a.nodes[at].match, a.nodes[at].label = int32(len(text)), int32(label)
	}
	a.longest = max(a.longest, len(text))
}

// link must follow the last add.
func (a *automaton) link() {
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for at := a.nodes[parent].child; at != 0; at = a.nodes[at].sibling {
			queue = append(queue, at)
			n := &a.nodes[at]
			if parent != 0 {
				n.fallback = a.step(a.nodes[parent].fallback, n.edge)
			}
			suffix := a.nodes[n.fallback]
			if n.match == 0 {
				n.match, n.label = suffix.match, suffix.label
			}
			n.open = max(n.open, suffix.open)
		}
	}
}

func (a *automaton) step(at int32, edge byte) int32 {
	for ; at != 0; at = a.nodes[at].fallback {
		if next := a.child(at, edge); next != 0 {
			return next
		}
	}
	return a.first[edge]
}
