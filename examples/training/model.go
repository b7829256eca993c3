package main

import (
	"fmt"
	"math"
)

// The data are points of y = x² from 0 to 1.
const (
	points       = 100_000
	steps        = 200
	learningRate = 1.25
)

// A line is the model, or a gradient of it.
type line struct{ Slope, Intercept float64 }

func (l line) String() string { return fmt.Sprintf("y = %.4fx %+.4f", l.Slope, l.Intercept) }

// gradient returns one member's share of the gradient of the squared error.
func (l line) gradient(rank, members int) (g line) {
	for i := points * rank / members; i < points*(rank+1)/members; i++ {
		x := (float64(i) + 0.5) / points
		miss := (l.Slope*x + l.Intercept - x*x) / points
		g = line{g.Slope + miss*x, g.Intercept + miss}
	}
	return g
}

func (l line) descend(g line) line {
	return line{l.Slope - learningRate*g.Slope, l.Intercept - learningRate*g.Intercept}
}

// check compares l with the best fit, which is known. It comes out only if every
// member's share has been counted.
func (l line) check() error {
	best := line{1, -1.0 / 6}
	if math.Hypot(l.Slope-best.Slope, l.Intercept-best.Intercept) < 1e-6 {
		return nil
	}
	return fmt.Errorf("the result is %v, and should be %v", l, best)
}
