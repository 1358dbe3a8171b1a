// Package research gives agents the tools that read the web.
package research
