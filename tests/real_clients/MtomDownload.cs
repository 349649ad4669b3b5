// Asks for a job's file with an MTOM message that .NET writes, and reads the answer with .NET's MTOM reader.

using System.IO;
using System.Net;
using System.Text;
using System.Xml;

class MtomDownload
{
    const string Soap = "http://schemas.xmlsoap.org/soap/envelope/";
    const string Oakgall = "urn:oakgall:command:1";

    static void Main(string[] arguments)
    {
        var request = (HttpWebRequest)WebRequest.Create(arguments[0] + "/soap");
        request.Proxy = null;
        request.Method = "POST";
        request.Headers["Authorization"] = "Bearer " + arguments[1];
        request.ContentType = "multipart/related; type=\"application/xop+xml\"; start=\"<root>\"; boundary=\"x\"";
        using (var writer = XmlDictionaryWriter.CreateMtomWriter(
            request.GetRequestStream(), Encoding.UTF8, int.MaxValue, "text/xml", "x", "root", false, true))
        {
            writer.WriteStartElement("s", "Envelope", Soap);
            writer.WriteStartElement("s", "Body", Soap);
            writer.WriteStartElement("GetFile", Oakgall);
            writer.WriteElementString("Id", Oakgall, arguments[2]);
            writer.WriteEndDocument();
        }

        using (var response = request.GetResponse())
        using (var reader = XmlDictionaryReader.CreateMtomReader(
            response.GetResponseStream(), new[] { Encoding.UTF8 }, response.ContentType, XmlDictionaryReaderQuotas.Max))
        {
            reader.ReadToFollowing("Data", Oakgall);
            File.WriteAllBytes(arguments[3], reader.ReadElementContentAsBase64());
        }
    }
}
