package task

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // registers the format
	"image/jpeg"
	_ "image/png" // registers the format

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the format

	"halley/internal/event"
)

const (
	// Twenty images of these sizes fit every vendor's limits for one request.
	maxImageSide  = 1568
	maxImageBytes = 600_000
	// maxImagePixels bounds the memory that decoding takes.
	maxImagePixels    = 64_000_000
	maxImagesInResult = 10
)

// attachImages scales and stores a result's images, and tells the model of any
// that cannot be shown.
func (r *runtime) attachImages(finished *event.CallFinished, images [][]byte) error {
	if len(images) == 0 {
		return nil
	}
	r.service.scaling.Lock()
	defer r.service.scaling.Unlock()
	if extra := len(images) - maxImagesInResult; extra > 0 {
		finished.Text += fmt.Sprintf("\n[%d more images are left out.]", extra)
		images = images[:maxImagesInResult]
	}
	for _, original := range images {
		data, mediaType, err := fitImage(original)
		if err != nil {
			finished.Text += fmt.Sprintf("\n[The image cannot be shown: %v.]", err)
			continue
		}
		blob, err := r.blobs.Put(data)
		if err != nil {
			return fmt.Errorf("An image could not be stored: %w", err)
		}
		finished.Images = append(finished.Images, event.Image{Blob: blob, MediaType: mediaType})
	}
	return nil
}

// fitImage returns a PNG or a JPEG that every vendor takes. It decodes even a
// small image, since one damaged file would spoil every later request.
func fitImage(data []byte) (fitted []byte, mediaType string, err error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, "", err
	}
	if pixels := int64(size.Width) * int64(size.Height); pixels == 0 || pixels > maxImagePixels {
		return nil, "", fmt.Errorf("it has %d by %d pixels, and the limit is %d million", size.Width, size.Height, maxImagePixels/1_000_000)
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, "", err
	}
	longest := max(size.Width, size.Height)
	if longest <= maxImageSide && len(data) <= maxImageBytes && (format == "png" || format == "jpeg") {
		return data, "image/" + format, nil
	}
	for side := min(longest, maxImageSide); ; side = side * 3 / 4 {
		scaled := image.NewRGBA(image.Rect(0, 0, max(size.Width*side/longest, 1), max(size.Height*side/longest, 1)))
		// JPEG has no transparency, and black would hide a chart's labels.
		draw.Draw(scaled, scaled.Bounds(), image.White, image.Point{}, draw.Src)
		draw.BiLinear.Scale(scaled, scaled.Bounds(), picture, picture.Bounds(), draw.Over, nil)
		var encoded bytes.Buffer
		if err := jpeg.Encode(&encoded, scaled, &jpeg.Options{Quality: 88}); err != nil || encoded.Len() <= maxImageBytes {
			return encoded.Bytes(), "image/jpeg", err
		}
	}
}
