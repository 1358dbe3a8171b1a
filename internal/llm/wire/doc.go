// Package wire holds what the four adapters share: making one attempt over
// HTTP, classifying its failure, and fitting tools and ids to a provider.
package wire
