package standin

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // The formats that vendors accept.
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp"
)

// decodeImage reads a picture's header from base64. The media type that it
// returns is the real one, whatever the request claimed.
func decodeImage(encoded string) (Image, bool) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return Image{}, false
	}
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	return Image{MediaType: "image/" + format, Width: header.Width, Height: header.Height, Bytes: len(data)}, err == nil
}

// decodeImageURL is decodeImage for a data: URL.
func decodeImageURL(url string) (Image, bool) {
	head, encoded, found := strings.Cut(url, ";base64,")
	if !found || !strings.HasPrefix(head, "data:image/") {
		return Image{}, false
	}
	return decodeImage(encoded)
}

// tokens follows Anthropic's rule of thumb, for every vendor.
func (i Image) tokens() int { return min(1600, 1+i.Width*i.Height/750) }
