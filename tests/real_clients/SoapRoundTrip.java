// Uses the classes that wsimport makes of the WSDL: sends a file, fetches it again, and provokes a refusal.

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.xml.ws.BindingProvider;
import javax.xml.ws.handler.MessageContext;
import javax.xml.ws.soap.MTOMFeature;
import oakgall.*;

public class SoapRoundTrip {
    public static void main(String[] arguments) throws Exception {
        Jobs jobs = new Oakgall().getJobs(new MTOMFeature(Boolean.parseBoolean(arguments[1])));
        Map<String, List<String>> headers = Map.of("Authorization", List.of("Bearer " + arguments[0]));
        ((BindingProvider) jobs).getRequestContext().put(MessageContext.HTTP_REQUEST_HEADERS, headers);

        File file = new File();
        file.setName("Gr\u00fc\u00dfe.bin");
        file.setValue(Files.readAllBytes(Path.of(arguments[2])));
        ParamGroup group = new ParamGroup();
        group.getParamOrContentOrFile().add(file);
        Command command = new Command();
        command.setCmdName("probe");
        command.setParams(new Params());
        command.getParams().getParamGroup().add(group);
        Result result = jobs.submit(command);

        GetJob job = new GetJob();
        job.setId(result.getId());
        System.out.println(jobs.getJob(job).getState().value());

        GetFile wanted = new GetFile();
        wanted.setId(result.getId());
        wanted.setName(file.getName());
        Files.copy(jobs.getFile(wanted).getData().getInputStream(), Path.of(arguments[3]));

        try {
            command.setCmdName("prob");
            jobs.submit(command);
        } catch (Refusal_Exception refusal) {
            System.out.println(refusal.getFaultInfo().getCode());
        }
    }
}
