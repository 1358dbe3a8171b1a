package router

import (
	"net/http"

	"halley/internal/config"
	"halley/internal/llm"
)

// unknownPrices stand for the prices of a model that nobody has priced.
func unknownPrices() llm.Prices {
	return llm.Prices{Input: 15, Output: 75, CacheRead: 1.5, CacheWrite: 18.75, Estimated: true}
}

// withGivenPrices assumes no discount for the cache that the user did not state.
func withGivenPrices(prices llm.Prices, given config.Model, api llm.API) llm.Prices {
	if given.InputPrice != nil {
		input := *given.InputPrice
		prices.Input, prices.CacheRead, prices.CacheWrite = input, input, input
		if api == llm.Anthropic {
			prices.CacheWrite = 1.25 * input
		}
	}
	override(&prices.Output, given.OutputPrice)
	override(&prices.CacheRead, given.CacheReadPrice)
	override(&prices.CacheWrite, given.CacheWritePrice)
	prices.Estimated = prices.Estimated && (given.InputPrice == nil || given.OutputPrice == nil)
	return prices
}

// cost prices a reply. Without a count of tokens, the worst case stands.
func cost(prices llm.Prices, usage *llm.Usage, worstUSD float64) (usd float64, estimated bool) {
	switch {
	case usage != nil && usage.BilledUSD != nil && *usage.BilledUSD > 0:
		return *usage.BilledUSD, false
	case !counted(usage):
		return worstUSD, worstUSD > 0
	}
	perMillion := float64(usage.Input)*prices.Input + float64(usage.Output)*prices.Output +
		float64(usage.CacheRead)*prices.CacheRead + float64(usage.CacheWrite)*prices.CacheWrite
	return perMillion / 1e6, prices.Estimated
}

// counted is false also for the zeros that some hosts send in place of a count.
func counted(usage *llm.Usage) bool {
	return usage != nil && usage.Prompt() > 0 && min(usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite) >= 0
}

// worstCase takes a token for every byte of the prompt, as digits can need, at
// the dearest rate for input, and a reply of full length.
func worstCase(request llm.Request, estimate int) float64 {
	const vendorPreamble = 1000
	prices := request.Model.Prices
	prompt := min(4*estimate+vendorPreamble, max(request.Model.Context, estimate))
	input := max(prices.Input, prices.CacheRead, prices.CacheWrite)
	return (float64(prompt)*input + float64(request.MaxOutput)*prices.Output) / 1e6
}

// rejected says that a failed attempt was surely not billed. Behind a gateway
// that gave up waiting, the model may have gone on.
func rejected(failure *llm.Error) bool {
	const cloudflareTimeout = 524
	switch failure.Status {
	case 0:
		return failure.Failure != llm.Transient
	case http.StatusOK, http.StatusBadGateway, http.StatusGatewayTimeout, cloudflareTimeout:
		return false
	}
	return true
}
